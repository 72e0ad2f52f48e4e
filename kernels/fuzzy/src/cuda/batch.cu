// Batches of inference: one thread evaluates one row, from its inputs to every output.
//
// Scratch is in shared memory where it fits, and in device memory where it does not. With FUZZY_WORDS, the
// kernel is for that one program.

#include "infer.cuh"

using namespace fuzzy;

FUZZY_STEP void infer(const Program& p, Scratch scratch, const float* rows, size_t row, float* estimates,
                      u32* fired) {
    fired[row] = fire(p, scratch, rows + row * p.input_count);
    FUZZY_LOOP
    for (u32 index = 0; index < p.output_count; index++) {
        reduce(p, scratch, index, estimates + 3 * (row * p.output_count + index));
    }
}

#ifdef FUZZY_WORDS
__device__ const __align__(16) u32 WORDS[] = {FUZZY_WORDS};

// Where a section starts, as whatever kind of pointer it is.
struct At {
    u32 word;
    template <class T>
    operator const T*() const {
        return (const T*)(WORDS + word);
    }
};
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
    infer_shared(Program p, const float* rows, size_t row_count, float* estimates, u32* fired, float*) {
    extern __shared__ float shared[];
#ifdef FUZZY_WORDS
    p = {FUZZY_SECTIONS};
#endif
    size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (row < row_count) infer(p, Scratch{shared + threadIdx.x}, rows, row, estimates, fired);
}

#ifndef FUZZY_WORDS
extern "C" __global__ void __launch_bounds__(THREADS)
    infer_spilled(Program p, const float* rows, size_t row_count, float* estimates, u32* fired,
                  float* spill) {
    Scratch scratch = {spill + (size_t)blockIdx.x * p.slots * THREADS + threadIdx.x};
    size_t stride = (size_t)gridDim.x * THREADS;
    for (size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x; row < row_count; row += stride) {
        infer(p, scratch, rows, row, estimates, fired);
    }
}
#endif
