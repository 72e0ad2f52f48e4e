// The twin of `best_of_tile` in search.rs. A block takes one tile at one heading, and each thread four
// neighbouring poses, whose sums are the bytes of one word. No sum overflows its byte.

typedef unsigned u32;

// The four bytes from `cell` on.
inline __device__ u32 bytes_at(const u32* words, u32 cell) {
    return __funnelshift_r(words[cell / 4], words[cell / 4 + 1], 8 * (cell % 4));
}

extern "C" __global__ void __launch_bounds__(THREADS)
    best_of_tiles(const u32* scores, const u32* is_free, const u32* tiles, const int* offsets, u32 width,
                  u32 points, u32* keys) {
    __shared__ int own_offsets[MAX_POINTS];
    __shared__ u32 best;
    if (threadIdx.x < points) own_offsets[threadIdx.x] = offsets[blockIdx.y * points + threadIdx.x];
    if (threadIdx.x == 0) best = 0;
    __syncthreads();

    u32 number = 4 * threadIdx.x, cell = tiles[blockIdx.x] + number / TILE * width + number % TILE;
    u32 sums = 0, key = 0;
    for (u32 point = 0; point < points; point++) sums += bytes_at(scores, cell + own_offsets[point]);
    sums &= bytes_at(is_free, cell);
    for (u32 byte = 0; byte < 4; byte++)
        key = max(key, (sums >> 8 * byte & 255) << CELL_BITS | (number + byte));
    for (u32 lanes = 16; lanes > 0; lanes /= 2) key = max(key, __shfl_xor_sync(~0u, key, lanes));
    if (threadIdx.x % 32 == 0) atomicMax(&best, key);
    __syncthreads();
    if (threadIdx.x == 0) keys[blockIdx.y * gridDim.x + blockIdx.x] = best;
}
