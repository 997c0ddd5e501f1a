// Blurs an RGB picture and finds its edges, each colour on its own.
//
//   image_filter [PICTURE] FOLDER
//
// writes blur.png and edges.png into FOLDER. Without a picture it draws one.
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <dwconv/dwconv.hpp>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

using dwconv::Index;
constexpr int kColours = 3;

struct Picture {
  int height, width;
  std::vector<float> values = std::vector<float>(static_cast<std::size_t>(Index{height} * width * kColours));

  dwconv::TensorView<float> view() { return dwconv::nhwc(values.data(), 1, height, width, kColours); }
};

Picture load(const char* path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> bytes(stbi_load(path, &width, &height, nullptr, kColours),
                                                        stbi_image_free);
  if (!bytes) throw std::runtime_error(std::string("cannot read ") + path + ": " + stbi_failure_reason());
  Picture picture{height, width};
  std::copy_n(bytes.get(), picture.values.size(), picture.values.begin());
  return picture;
}

/// Three overlapping discs, one of each colour.
Picture draw() {
  Picture picture{200, 320};
  for (Index i = 0; i < Index{picture.height} * picture.width * kColours; ++i) {
    const Index pixel = i / kColours;
    const bool inside =
        std::hypot(pixel / picture.width - 100, pixel % picture.width - 100 - 60 * (i % kColours)) < 70;
    picture.values[static_cast<std::size_t>(i)] = inside ? 255 : 0;
  }
  return picture;
}

void save(const Picture& picture, const std::filesystem::path& path) {
  std::vector<unsigned char> bytes(picture.values.size());
  std::transform(picture.values.begin(), picture.values.end(), bytes.begin(), [](float value) {
    return static_cast<unsigned char>(std::lround(std::min(value, 255.0F)));
  });
  if (stbi_write_png(path.c_str(), picture.width, picture.height, kColours, bytes.data(), 0) == 0) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

/// A channel stride of 0 gives every colour the same taps.
Picture filter(Picture& x, const std::vector<float>& taps, Index side) {
  dwconv::Params params;
  params.padding = dwconv::Padding::same();
  Picture y{x.height, x.width};
  const dwconv::TensorView<const float> weight(taps.data(), {1, kColours, side, side}, {0, 0, side, 1});
  const dwconv::Status status = dwconv::depthwise_conv_2d(x.view(), weight, {}, y.view(), params);
  if (!status.ok()) throw std::runtime_error(status.message());
  return y;
}

Picture blur(Picture& picture) {
  std::vector<float> taps;
  for (const float down : {1.0F, 4.0F, 6.0F, 4.0F, 1.0F}) {
    for (const float across : {1.0F, 4.0F, 6.0F, 4.0F, 1.0F}) taps.push_back(down * across / 256);
  }
  return filter(picture, taps, 5);
}

/// The length of the Sobel gradient.
Picture edges(Picture& picture) {
  Picture across = filter(picture, {-1, 0, 1, -2, 0, 2, -1, 0, 1}, 3);
  const Picture down = filter(picture, {-1, -2, -1, 0, 0, 0, 1, 2, 1}, 3);
  std::transform(across.values.begin(), across.values.end(), down.values.begin(), across.values.begin(),
                 [](float a, float b) { return std::hypot(a, b) / 2; });
  return across;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw std::runtime_error("usage: image_filter [PICTURE] FOLDER");
  const std::filesystem::path folder = argv[argc - 1];
  for (const char* name : {"blur.png", "edges.png"}) {
    if (exists(folder / name)) throw std::runtime_error((folder / name).string() + " exists already");
  }
  Picture picture = argc == 3 ? load(argv[1]) : draw();
  create_directories(folder);
  Picture blurred = blur(picture);
  save(blurred, folder / "blur.png");
  save(edges(blurred), folder / "edges.png");
  std::printf("wrote blur.png and edges.png, %dx%d, into %s\n", picture.width, picture.height,
              folder.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
