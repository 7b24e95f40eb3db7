find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
# libcsv and utf8proc have no CMake package, and Debian's for libzip fails without the zip tools.
find_library(GPLVM_CSV_LIBRARY csv REQUIRED)
find_library(GPLVM_UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(GPLVM_ZIP_LIBRARY zip REQUIRED)
find_path(GPLVM_CSV_INCLUDE csv.h REQUIRED)
find_path(GPLVM_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
find_path(GPLVM_ZIP_INCLUDE zip.h REQUIRED)
find_path(GPLVM_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

target_sources(gplvm_core PRIVATE
  atomic_file.cpp columns.cpp csv_cell.cpp csv_entries.cpp csv_header.cpp csv_layout.cpp
  csv_plain_rows.cpp csv_read.cpp csv_records.cpp csv_sample.cpp file.cpp matching.cpp
  matrix_market.cpp model_file.cpp npy.cpp npy_table.cpp npz.cpp sparse_entries.cpp table.cpp
  table_writer.cpp tenx.cpp text.cpp text_file.cpp)
target_include_directories(gplvm_core SYSTEM PRIVATE
  ${GPLVM_CSV_INCLUDE} ${GPLVM_UTF8PROC_INCLUDE} ${GPLVM_ZIP_INCLUDE} ${GPLVM_FAST_FLOAT_INCLUDE})
target_link_libraries(gplvm_core PRIVATE
  fmt::fmt ZLIB::ZLIB ${GPLVM_CSV_LIBRARY} ${GPLVM_UTF8PROC_LIBRARY} ${GPLVM_ZIP_LIBRARY})
