// Rollouts of variants of the fuzzy policy: the twin of cpu.rs. A thread runs one rollout.

#include "rollout/critics.cuh"
#include "rollout/guard.cuh"
#include "rollout/sensing.cuh"
#include "variant.cuh"

struct Outcome {
    float cost_m;
    Twist command;
};

struct Job {
    const Variant* variants;
    Outcome* outcomes;
    // Null for rollouts that ask no rules.
    const int* entries;
    float reach_m;
    u32 count, steps;
    float first_s, later_s, horizon_s;
};

// Otherwise each thread would copy the scene, which only older cards must do.
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

extern "C" __global__ void __launch_bounds__(THREADS) roll_out(const Job job, const IN_PLACE Scene scene) {
    u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= job.count) return;
    Variant variant = job.variants[index];
    Rollout rollout(scene, variant.hops);
    Twist first{};
    while (rollout.step < job.steps && !rollout.has_arrived) {
        float seconds = rollout.step == 0 ? job.first_s : job.later_s;
        Advice advice = job.entries ? rollout.advice({job.entries, job.reach_m}) : Advice{};
        Twist command = rollout.guarded(variant.steer(rollout, advice), seconds);
        if (rollout.step == 0) first = command;
        rollout.advance(command, seconds);
    }
    job.outcomes[index] = {rollout.cost_m(job.horizon_s), first};
}
