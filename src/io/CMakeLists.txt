find_package(fmt REQUIRED)
# libcsv has no CMake package, and Debian's for libzip fails unless the zip tools are installed.
find_library(GPLVM_CSV_LIBRARY csv REQUIRED)
find_library(GPLVM_ZIP_LIBRARY zip REQUIRED)
find_path(GPLVM_CSV_INCLUDE csv.h REQUIRED)
find_path(GPLVM_ZIP_INCLUDE zip.h REQUIRED)
find_path(GPLVM_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

target_sources(gplvm_core PRIVATE
  csv_cell.cpp csv_entries.cpp csv_layout.cpp csv_read.cpp csv_records.cpp csv_write.cpp
  file.cpp model_file.cpp npy.cpp npz.cpp table.cpp text.cpp)
target_include_directories(gplvm_core SYSTEM PRIVATE
  ${GPLVM_CSV_INCLUDE} ${GPLVM_ZIP_INCLUDE} ${GPLVM_FAST_FLOAT_INCLUDE})
target_link_libraries(gplvm_core PRIVATE fmt::fmt ${GPLVM_CSV_LIBRARY} ${GPLVM_ZIP_LIBRARY})
