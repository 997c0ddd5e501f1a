include(CMakePackageConfigHelpers)
set(dwconv_config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dwconv)

install(DIRECTORY include/dwconv TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(FILES LICENSE TYPE DOC)
install(TARGETS dwconv EXPORT dwconv)
if(DWCONV_INSTALL_DISPATCH)
  install(TARGETS dwconv_dispatch EXPORT dwconv)
endif()
install(EXPORT dwconv NAMESPACE dwconv:: FILE dwconvTargets.cmake DESTINATION ${dwconv_config_dir})

# An xsimd that came into the build folder would go with it, so it is installed beside dwconv.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${xsimd_DIR}" NORMALIZE xsimd_is_ours)
if(xsimd_is_ours)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/conda/xsimd/include ${PROJECT_BINARY_DIR}/conda/xsimd/share DESTINATION .)
endif()

configure_package_config_file(cmake/dwconvConfig.cmake.in dwconvConfig.cmake INSTALL_DESTINATION ${dwconv_config_dir})
write_basic_package_version_file(dwconvConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dwconvConfig.cmake ${PROJECT_BINARY_DIR}/dwconvConfigVersion.cmake
        DESTINATION ${dwconv_config_dir})

# Relative to the file itself, so that `cmake --install --prefix` and moving the prefix both work.
file(RELATIVE_PATH dwconv_pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/dwconv.pc.in dwconv.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dwconv.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(DWCONV_INSTALL_DISPATCH)
  configure_file(cmake/dwconv-dispatch.pc.in dwconv-dispatch.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/dwconv-dispatch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
