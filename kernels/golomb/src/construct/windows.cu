// The shortest run of a modular ruler's marks, under any of a list of multipliers:
// `Modular::shortest_window`.
//
// A block takes one multiplier, and has a thread for each mark. A thread sorts its mark into place by
// counting the smaller ones, and then measures the window that starts at its own rank.

typedef unsigned int u32;
typedef unsigned long long u64;

// `shortest` packs a length, a multiplier and a rank, with FIELD_BITS for each of the last two.
extern "C" __global__ void windows(const u32* marks, u32 modulus, const u32* multipliers, u32 rulers,
                                   u32 gaps, u64* shortest) {
    extern __shared__ u32 unrolled[];
    u32 count = blockDim.x, own = threadIdx.x, multiplier = multipliers[blockIdx.x];
    u32 mark = u64(marks[own]) * multiplier % modulus, rank = 0;
    unrolled[own] = mark;
    __syncthreads();
    for (u32 other = 0; other < count; other++) rank += unrolled[other] < mark;
    __syncthreads();
    unrolled[rank] = mark;
    unrolled[rank + count] = mark + modulus;
    __syncthreads();

    u32 length = 0;
    for (u32 ruler = 0, start = own; ruler < rulers; ruler++, start += gaps) {
        length = max(length, unrolled[start + gaps] - unrolled[start]);
    }
    atomicMin(shortest, (u64(length) << FIELD_BITS | multiplier) << FIELD_BITS | own);
}
