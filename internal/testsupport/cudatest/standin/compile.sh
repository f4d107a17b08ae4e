#!/bin/sh
# Compiles troika.cu, in the current folder, to module.so.
set -e

# Kernels may be declared through macros, so look for them after preprocessing.
g++ -x c++ -E -P -D__CUDACC__ -D__global__=SHIM_KERNEL '-D__launch_bounds__(n,...)=@n@' troika.cu >expanded
tr '\n' ' ' <expanded |
  grep -oE 'extern +"C" +SHIM_KERNEL +void +(@[^@]*@)? *\w+' |
  sed -E 's/^[^@]*void +(@([^@]*)@)? *(\w+)$/SHIM_EXPORT(\3, \2)/' | sort -u >exports.h

printf '#include "troika.cu"\n#include "exports.h"\nextern "C" const char tk_folder[] = R"(%s)";\n' "$PWD" |
  g++ -x c++ -std=c++17 -O1 -w -pipe -nostdinc -I. -include "$(dirname "$0")/shim.h" \
    -ffp-contract=off -fno-math-errno -fno-exceptions -fno-gnu-unique -fno-semantic-interposition \
    -shared -fPIC -nostdlib -Wl,-Bsymbolic,-s -o module.so - -lm -lc -lgcc
