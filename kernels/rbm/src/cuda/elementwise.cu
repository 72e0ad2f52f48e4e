// The element-wise kernels before and after the products. `gather` copies rows into batches and `fold` adds
// up overlapping runs, with a thread for each unit. `ascend` adds up the gradient's slices and takes the
// step, with a block for 32 parameters. A block has THREADS threads.

#include "layer.cuh"

struct Gather {
    const float* rows;
    const unsigned* order;
    float* batches;
    unsigned count, batch;
};

// Copies `count` rows into batches, with as much room after each for its negative phase. A thread has a unit.
extern "C" __global__ void gather(Gather job) {
    await_previous_kernel();
    unsigned index = blockIdx.x * THREADS + threadIdx.x, row = index / VISIBLE;
    if (row >= job.count) return;
    job.batches[row / job.batch * job.batch * VISIBLE + index] =
        job.rows[size_t(job.order[row]) * VISIBLE + index % VISIBLE];
}

// Adds up the runs that cover each visible unit. A thread has a unit.
extern "C" __global__ void fold(Pass pass) {
    await_previous_kernel();
    unsigned unit = blockIdx.x * THREADS + threadIdx.x, row = unit / VISIBLE, channel = unit % CHANNELS;
    if (row >= pass.rows) return;
    unsigned y = unit % VISIBLE / (WIDTH * CHANNELS), x = unit / CHANNELS % WIDTH;
    const float* runs = pass.runs + (size_t(y) * pass.rows + row) * HIDDEN_WIDTH * RUN + channel;
    float sum = 0;
#pragma unroll 16
    for (unsigned back = 0; back < FILTER_WIDTH; ++back)
        if (x - back < HIDDEN_WIDTH) sum += runs[size_t(x - back) * RUN + back * CHANNELS];
    pass.finish(IS_BINARY, unit, sum, pass.parameters[VISIBLE_BIAS + channel]);
}

// Sums the gradient's slices, and takes the step. A block has 32 parameters, and its warps share the slices.
extern "C" __global__ void ascend(Step step) {
    await_previous_kernel();
    __shared__ float sums[THREADS];
    unsigned index = blockIdx.x * 32 + threadIdx.x % 32;
    bool moves = index < (step.moves_visible_bias ? PARAMETERS : VISIBLE_BIAS),
         leads = moves && threadIdx.x < 32;
    float2 old = leads ? step.fetch(index) : float2{};
    float sum = 0;
#pragma unroll 8
    for (unsigned slice = threadIdx.x / 32; moves && slice < step.slice_count; slice += THREADS / 32)
        sum += step.slices[size_t(slice) * PARAMETERS + index];
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (!leads) return;
    for (unsigned other = 32; other < THREADS; other += 32) sum += sums[other + threadIdx.x];
    step.ascend(index, sum, old);
}
