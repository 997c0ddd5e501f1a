// Times layers beside oneDNN. docs/performance.md has the method.
#include <benchmark/benchmark.h>
#include <omp.h>

#include <cstdio>
#include <exception>
#include <regex>
#include <string>
#include <vector>

#include "dwconv/simd/vec.hpp"
#include "measure.hpp"
#include "random_layers.hpp"
#include "summary.hpp"

namespace {

void print_help() {
  std::printf(
      "dwconv_bench [options]\n"
      "  --layer=NUMBERS   time your own layer; may be repeated. The numbers are\n"
      "                    %s\n"
      "  --layers=FILE     time the layers of a file like bench/layers.csv (the default), blocks.csv or "
      "dense.csv\n"
      "  --random=SEED     time 60 random layers of the same kinds\n"
      "  --forms           also time the other entry points and the activations\n"
      "  --threads=COUNT   for both dwconv and oneDNN\n"
      "  --offset=COUNT    start x and y this many elements past a cache line\n"
      "  --no-reference    skip the slow reference\n"
      "  --benchmark_filter=REGEX, for example ^half/nhwc, and Google Benchmark's other options:\n\n",
      support::kLayerFields);
  benchmark::PrintDefaultHelp();
}

std::vector<support::Layer> parse_arguments(const std::vector<std::string>& arguments,
                                            bench::Options& options) {
  std::vector<support::Layer> layers;
  const auto add = [&layers](const std::vector<support::Layer>& more) {
    layers.insert(layers.end(), more.begin(), more.end());
  };
  for (const std::string& argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    const auto is = [&argument](const char* pattern) {
      return std::regex_match(argument, std::regex(pattern));
    };
    if (is("--layer=.*")) {
      add({support::parse_layer("own", value)});
    } else if (is("--layers=.+")) {
      add(support::read_layers(value));
    } else if (is("--random=[0-9]{1,9}")) {
      add(bench::random_layers(std::stoul(value)));
    } else if (is("--threads=[1-9][0-9]{0,2}")) {
      options.threads = std::stoi(value);
    } else if (is("--offset=[0-9]{1,4}")) {
      options.offset = std::stoul(value);
    } else if (is("--forms")) {
      options.forms = true;
    } else if (is("--no-reference")) {
      options.reference = false;
    } else {
      throw std::invalid_argument("cannot use '" + argument + "'; see --help");
    }
  }
  return layers.empty() ? support::read_layers(DWCONV_SOURCE_DIR "/bench/layers.csv") : layers;
}

template <class T>
void register_layers(const std::string& type, const std::vector<support::Layer>& layers,
                     [[maybe_unused]] const bench::Options& options) {
  for (const dwconv::Layout layout : {dwconv::Layout::nhwc, dwconv::Layout::nchw}) {
    for (const support::Layer& layer : layers) {
      if (sizeof(T) == 1 && layer.kind == support::Kind::dense &&
          !dwconv::detail::check_pointwise(layer.weight(), layer.groups, layer.params.padding).ok()) {
        continue;
      }
      const std::string name =
          type + "/" + support::layout_name(layout) + "/" + layer.name + "/" + layer.describe();
#ifndef __clang_analyzer__  // the registry owns what this allocates, which the analyzer takes for a leak
      benchmark::RegisterBenchmark(name.c_str(), bench::measure<T>, layer, layout, options)
          ->Iterations(1)
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond);
#endif
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv, print_help);
  bench::Options options;
  const std::vector<support::Layer> layers = parse_arguments({argv + 1, argv + argc}, options);
  omp_set_num_threads(options.threads);
  benchmark::AddCustomContext("dwconv_isa", dwconv::detail::simd::kName);
  register_layers<float>("float", layers, options);
  register_layers<dwconv::half>("half", layers, options);
  register_layers<dwconv::bfloat16>("bfloat16", layers, options);
  register_layers<std::int8_t>("int8_float32", layers, options);
  options.rounding = dwconv::Rounding::double_rounding;
  register_layers<std::int8_t>("int8_double", layers, options);
  bench::SummaryReporter reporter;
  return benchmark::RunSpecifiedBenchmarks(&reporter) > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "dwconv_bench: %s\n", error.what());
  return 1;
}
