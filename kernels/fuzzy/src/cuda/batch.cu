// Batches of inference: one thread evaluates one row, from its inputs to every output.
//
// Scratch is in shared memory where it fits, and in device memory where it does not.

#include "job.cuh"

using namespace fuzzy;

inline void infer(const Program& p, Scratch scratch, const Job& job, size_t row) {
    const float* inputs = job.rows + row * p.input_count;
    bool is_blank = job.is_blank(inputs, p.input_count);
    job.put_fired(row, fire(p, scratch, inputs), is_blank);
#pragma unroll 1
    for (u32 index = 0; index < p.output_count; index++) {
        float estimate[3];
        reduce(p, scratch, index, estimate);
        job.put(row * p.output_count + index, estimate, is_blank);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) infer_shared(Program p, Job job) {
    extern __shared__ float shared[];
    size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (row < job.count) infer(p, Scratch{shared + threadIdx.x}, job, row);
}

extern "C" __global__ void __launch_bounds__(THREADS) infer_spilled(Program p, Job job) {
    Scratch scratch = {job.spill + (size_t)blockIdx.x * p.slots * THREADS + threadIdx.x};
    size_t stride = (size_t)gridDim.x * THREADS;
    for (size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x; row < job.count; row += stride) {
        infer(p, scratch, job, row);
    }
}
