// A layer's three convolutions, each as a product. The prelude picks one, with its tiling. A block has a
// tile, by `blockIdx.x`, of the product `blockIdx.y`.

#include "layer.cuh"
#include "product.cuh"

#ifdef UP
// The valid convolution: patches times weights.
extern "C" __global__ void __launch_bounds__(THREADS) product(Pass pass) {
    await_previous_kernel();
    Tile tile(pass.rows * POSITIONS, FILTERS);
    tile.multiply<Left<ALONG_TERMS, CHANNELS>, Right<ALONG_ITEMS, FILTERS>>(
        {0, PATCH}, [&](unsigned place, unsigned term) { return pass.from + (corner(place) + tap(term)); },
        [&](unsigned filter, unsigned term) { return pass.parameters + (term * FILTERS + filter); });
    tile.for_each([&](unsigned, unsigned filter) { return pass.parameters[HIDDEN_BIAS + filter]; },
                  [&](unsigned place, unsigned filter, float sum, float bias) {
                      pass.finish(true, place * FILTERS + filter, sum, bias);
                  });
}
#endif

#ifdef DOWN_RUNS
// The full convolution, with no padding. There is a product for each row of pixels: each run in it
// gets the hidden rows that cover it, times the weights. Runs that overlap are left for `fold`.
extern "C" __global__ void __launch_bounds__(THREADS) product(Pass pass) {
    await_previous_kernel();
    Tile tile(pass.rows * HIDDEN_WIDTH, RUN);
    for (unsigned y = blockIdx.y; y < HEIGHT; y += gridDim.y) {
        // A term is a row of the filters, and a filter.
        unsigned first = y < HIDDEN_HEIGHT ? 0 : y + 1 - HIDDEN_HEIGHT, end = min(y + 1, FILTER_HEIGHT);
        auto line = [](unsigned term) { return FILTER_HEIGHT == 1 ? 0 : term / FILTERS; };
        auto hidden = [&](unsigned run, unsigned term) {
            unsigned place = run / HIDDEN_WIDTH * POSITIONS + y * HIDDEN_WIDTH + run % HIDDEN_WIDTH;
            return pass.from + (place * FILTERS + (term - line(term) * (HIDDEN_WIDTH + 1) * FILTERS));
        };
        auto weight = [&](unsigned unit, unsigned term) {
            return pass.parameters + (unit * FILTERS + (term + line(term) * (RUN - 1) * FILTERS));
        };
        tile.multiply<Left<ALONG_TERMS, FILTERS>, Right<ALONG_TERMS, FILTERS>>(
            {first * FILTERS, end * FILTERS}, hidden, weight);
        tile.for_each(
            [&](unsigned, unsigned unit) { return PIXELS == 1 ? pass.parameters[VISIBLE_BIAS + unit] : 0; },
            [&](unsigned run, unsigned unit, float sum, float bias) {
                if (PIXELS == 1) return pass.finish(IS_BINARY, run * RUN + unit, sum, bias);
                pass.runs[(size_t(y) * tile.rows.y + run) * RUN + unit] = sum;
            });
        __syncthreads();
    }
}
#endif

#ifdef GRADIENT
// A hidden bias is the weight of one more unit of the patch, which is always on.
__device__ __align__(16) float ALWAYS_ON[4] = {1};

// This block's slice of `count` items.
inline uint2 slice_of(unsigned count) {
    unsigned each = (count + gridDim.y - 1) / gridDim.y;
    return {min(blockIdx.y * each, count), min((blockIdx.y + 1) * each, count)};
}

inline float2 fetch(const Step& step, unsigned index) { return IS_SLICED ? float2{} : step.fetch(index); }

inline void settle(const Step& step, unsigned index, float sum, float2 old) {
    if (!IS_SLICED) return step.ascend(index, sum, old);
    step.slices[size_t(blockIdx.y) * PARAMETERS + index] = sum;
}

// Blocks take turns at a few channels each, and their threads share the pixels.
inline void sum_visible_units(const Step& step) {
    constexpr unsigned WIDE = CHANNELS < 8 ? CHANNELS : 8, TALL = THREADS / WIDE;
    unsigned pixels = step.positive_rows * PIXELS;
    uint2 slice = slice_of(pixels);
    for (unsigned first = blockIdx.x * WIDE; first < CHANNELS; first += gridDim.x * WIDE) {
        unsigned channel = first + threadIdx.x % WIDE, seat = threadIdx.x / WIDE;
        bool is_busy = channel < CHANNELS && seat < TALL, settles = is_busy && seat == 0;
        float2 old = settles ? fetch(step, VISIBLE_BIAS + channel) : float2{};
        float sum = 0;
#pragma unroll 8
        for (unsigned pixel = slice.x + seat; is_busy && pixel < slice.y; pixel += TALL)
            sum += step.visible[pixel * CHANNELS + channel] -
                   step.visible[(pixels + pixel) * CHANNELS + channel];
        shared()[threadIdx.x] = sum;
        __syncthreads();
        if (settles) {
            for (unsigned other = 1; other < TALL; ++other) sum += shared()[other * WIDE + threadIdx.x];
            settle(step, VISIBLE_BIAS + channel, sum, old);
        }
        __syncthreads();
    }
}

// Patches, transposed, times hidden units. There is a product for each slice of the places. If there is only
// one, it takes the step too, and otherwise leaves that for `ascend`.
extern "C" __global__ void __launch_bounds__(THREADS) product(Step step) {
    await_previous_kernel();
    if (step.moves_visible_bias) sum_visible_units(step);
    Tile tile(PATCH + 1, FILTERS);
    tile.multiply<Left<ALONG_ITEMS, CHANNELS>, Right<ALONG_ITEMS, FILTERS>>(
        slice_of(step.rows * POSITIONS),
        [&](unsigned unit, unsigned place) {
            return unit < PATCH ? step.visible + (corner(place) + tap(unit)) : ALWAYS_ON;
        },
        [&](unsigned filter, unsigned place) { return step.hidden + (place * FILTERS + filter); });
    tile.for_each([&](unsigned unit, unsigned filter) { return fetch(step, unit * FILTERS + filter); },
                  [&](unsigned unit, unsigned filter, float sum, float2 old) {
                      settle(step, unit * FILTERS + filter, sum, old);
                  });
}
#endif
