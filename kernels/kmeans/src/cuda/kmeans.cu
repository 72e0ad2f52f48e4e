// Lloyd's iteration by one of two searches, and the weights of k-means++. `direct.cuh` gives each
// point a thread, `tensor.cuh` gives a warp 32 points, and `weigh` gives each point a quad.
#ifdef PARTS
#if __CUDA_ARCH__ >= 800
#include "tensor.cuh"
#endif
#else
#include "direct.cuh"
#endif
#include "problem.cuh"

// The total weight of each block of points, with each of `count` candidates as a further centre. A quad
// has a point. If `keep` is 1 the new weights are stored, and if 2, the old ones are ignored too.
extern "C" __global__ __launch_bounds__(1024) void weigh(Table table, const double* candidates,
                                                         unsigned count, unsigned keep, double* weights,
                                                         double* totals) {
    __shared__ double parts[32];
    unsigned place = blockIdx.x * WEIGHT_BLOCK + threadIdx.x / 4, point = min(place, table.rows - 1);
    bool is_owner = place == point && lane() % 4 == 0;
    double before = !is_owner ? 0 : keep == 2 ? 1e300 : weights[point];
    for (unsigned at = 0; at < count; ++at) {
        const double* candidate = candidates + size_t(at) * table.columns;
        double weight = fmin(before, squared_distance(row(table, point), candidate, table.columns));
        if (keep && is_owner) weights[point] = weight;
        double part = warp::sum(weight);
        if (lane() == 0) parts[threadIdx.x / 32] = part;
        __syncthreads();
        double total = warp::sum(parts[lane()]);
        if (threadIdx.x == 0) totals[size_t(at) * gridDim.x + blockIdx.x] = total;
        __syncthreads();
    }
}
