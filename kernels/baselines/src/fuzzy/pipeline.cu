// The paper's three kernels. `fire` has a thread for each bound of each rule. `aggregate` clips the
// consequents in the first step of a reduction over the rules. `centroid` is one step of Karnik and Mendel's
// iteration.
//
// Each reduction ends within its block, so takes a single launch.

typedef unsigned int u32;

float grade(float4 triangle, float x) {
    float rising = (x - triangle.x) / (triangle.y - triangle.x),
          falling = (triangle.z - x) / (triangle.z - triangle.y);
    return triangle.w * fmaxf(fminf(rising, falling), 0.0f);
}

extern "C" __global__ void fire(const float* row, const float4* antecedents, u32 rules, float* strengths) {
    u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= 2 * rules) return;
    strengths[index] =
        fminf(grade(antecedents[2 * index], row[0]), grade(antecedents[2 * index + 1], row[1]));
}

// A block has TILE samples of one bound along x, and shares the rules among TILE threads along y.
extern "C" __global__ void aggregate(const float* strengths, const float* consequents, u32 rules, u32 samples,
                                     float* bounds) {
    __shared__ float greatest[TILE][TILE];
    u32 sample = min(blockIdx.x * TILE + threadIdx.x, samples - 1), x = threadIdx.x, y = threadIdx.y;
    float own = 0.0f;
#pragma unroll 4
    for (u32 row = 2 * y + blockIdx.y; row < 2 * rules; row += 2 * TILE) {
        own = fmaxf(own, fminf(strengths[row], consequents[(size_t)row * samples + sample]));
    }
    greatest[y][x] = own;
    for (u32 half = TILE / 2; half > 0; half /= 2) {
        __syncthreads();
        if (y < half) greatest[y][x] = fmaxf(greatest[y][x], greatest[y + half][x]);
    }
    if (y == 0) bounds[blockIdx.y * samples + sample] = greatest[0][x];
}

// A sample's weight has the share `before` of its upper bound before `switch_at`, and else the rest.
extern "C" __global__ void centroid(const float* bounds, u32 samples, u32 switch_at, float before,
                                    float* result) {
    __shared__ float2 sums[CENTROID_THREADS];
    float2 own = {};
#pragma unroll 4
    for (u32 sample = threadIdx.x; sample < samples; sample += CENTROID_THREADS) {
        float share = sample < switch_at ? before : 1.0f - before;
        float weight = share * bounds[sample] + (1.0f - share) * bounds[samples + sample];
        own = {own.x + weight, own.y + weight * sample};
    }
    sums[threadIdx.x] = own;
    for (u32 half = CENTROID_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x >= half) continue;
        own = {own.x + sums[threadIdx.x + half].x, own.y + sums[threadIdx.x + half].y};
        sums[threadIdx.x] = own;
    }
    if (threadIdx.x == 0) *result = own.y / own.x;
}

// Not the paper's: an empty kernel, for measuring launch latency.
extern "C" __global__ void answer(u32* word) { *word = 0; }
