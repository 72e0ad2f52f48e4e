// Warp collectives, which all threads of a warp must call together. `lane`, `below` and `prefetch` also need
// a block that is one warp wide.
#pragma once

namespace warp {

constexpr unsigned LANES = 32, ALL = ~0u;

inline unsigned lane() { return threadIdx.x; }
inline void sync() { __syncwarp(); }
inline bool any(bool holds) { return __any_sync(ALL, holds); }
inline unsigned ballot(bool holds) { return __ballot_sync(ALL, holds); }

// How many bits of a ballot are set for the lanes before this one.
inline unsigned below(unsigned ballot) { return __popc(ballot & ((1u << lane()) - 1)); }

// Shuffles `value` from lane `source`. It must be made of 32-bit words.
template <class T>
T from(T value, unsigned source) {
    unsigned words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    for (unsigned& word : words) word = __shfl_sync(ALL, word, source);
    memcpy(&value, words, sizeof(T));
    return value;
}

template <class T>
T sum(T x) {
    for (unsigned apart = LANES / 2; apart > 0; apart /= 2) x += __shfl_xor_sync(ALL, x, apart);
    return x;
}

inline float least(float x) {
    for (unsigned apart = LANES / 2; apart > 0; apart /= 2) x = fminf(x, __shfl_xor_sync(ALL, x, apart));
    return x;
}

inline float greatest(float x) { return -least(-x); }

// Prefetches up to 4 KiB, a cache line for each thread.
inline void prefetch(const void* first, unsigned bytes) {
#ifdef __CUDA_ARCH__
    if (128 * lane() < bytes)
        asm volatile("prefetch.global.L1 [%0];" : : "l"((const char*)first + 128 * lane()));
#endif
}

// Takes the lowest set bit out of `bits`, and returns its index.
inline unsigned pop(unsigned& bits) {
    unsigned index = __ffs(bits) - 1;
    bits &= bits - 1;
    return index;
}

}  // namespace warp
