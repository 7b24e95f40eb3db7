# Installs BUILD_DIR, moves the result, and builds and runs the examples against it as users would.
set(work ${BUILD_DIR}/check_install)
set(prefix ${work}/moved)
set(examples ${CMAKE_CURRENT_LIST_DIR}/../examples)
file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})

# Leaves what the command printed in `output`.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} OUTPUT_VARIABLE text
                  ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${text}" PARENT_SCOPE)
endfunction()

function(build_example name)
  run(${CMAKE_COMMAND} -S ${examples}/${name} -B ${name} -G ${GENERATOR} --no-warn-unused-cli
      -DCMAKE_PREFIX_PATH=${prefix} ${ARGN})
  run(${CMAKE_COMMAND} --build ${name})
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${work}/installed)
file(RENAME ${work}/installed ${prefix})
run(${prefix}/bin/gplvm --version)

run(${NM} --dynamic --defined-only --format=just-symbols ${prefix}/${LIBDIR}/libgplvm.so)
string(REGEX MATCHALL "[^\n]+" symbols "${output}")
list(FILTER symbols EXCLUDE REGEX "^(gplvm_|_Z(NK?|T[ISV]N)5gplvm)")
if(symbols OR output MATCHES "Backend|5gplvm(2io|3cpu|5c_api)")
  message(FATAL_ERROR "the library exports more than its API: ${symbols} ${CMAKE_MATCH_0}")
endif()

build_example(cpp -DCMAKE_CXX_COMPILER=${CXX} -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON)
run(${work}/cpp/fit)

set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
run(pkg-config --cflags --libs gplvm)
separate_arguments(flags UNIX_COMMAND "${output}")
run(${CC} -std=c99 -pedantic -Wall -Wextra -Werror ${examples}/c/fit.c -o fit_c ${flags} -lm
    -Wl,-rpath,${prefix}/${LIBDIR})
run(${work}/fit_c)

if(NVCC)
  build_example(cuda -DCMAKE_CUDA_COMPILER=${NVCC})
  run(${work}/cuda/psi)  # It only says so if there is no GPU.
endif()
file(REMOVE_RECURSE ${work})
