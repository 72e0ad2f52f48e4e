// Batches of inference: one thread evaluates one row, from its inputs to every output.
//
// Scratch is in shared memory where it fits, and in device memory where it does not.

#include "infer.cuh"

using namespace fuzzy;

inline void infer(const Program& p, Scratch scratch, const float* rows, size_t row, float* estimates,
                  u32* fired) {
    fired[row] = fire(p, scratch, rows + row * p.input_count);
#pragma unroll 1
    for (u32 index = 0; index < p.output_count; index++) {
        reduce(p, scratch, index, estimates + 3 * (row * p.output_count + index));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    infer_shared(Program p, const float* rows, size_t row_count, float* estimates, u32* fired, float*) {
    extern __shared__ float shared[];
    size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (row < row_count) infer(p, Scratch{shared + threadIdx.x}, rows, row, estimates, fired);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    infer_spilled(Program p, const float* rows, size_t row_count, float* estimates, u32* fired,
                  float* spill) {
    Scratch scratch = {spill + (size_t)blockIdx.x * p.slots * THREADS + threadIdx.x};
    size_t stride = (size_t)gridDim.x * THREADS;
    for (size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x; row < row_count; row += stride) {
        infer(p, scratch, rows, row, estimates, fired);
    }
}
