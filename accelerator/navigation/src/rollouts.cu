// Rollouts of variants of the fuzzy policy: the twin of cpu.rs, and of the steering in variant.rs.
//
// A team of adjacent threads runs one rollout. On each step they divide its sectors for sensing and
// inference, and exchange the answers by warp shuffles. Each then computes the same step, which is faster
// than waiting for one to. Every thread of a warp reaches every shuffle.

#include "fusion.cuh"
#include "infer.cuh"
#include "query.cuh"
#include "rollout.cuh"
#include "warp.cuh"

struct Variant {
    float deviation_gain, rule_relief, turn_gain, turn_only_rad, hops, opening_s, swerve_rad, speed_share;

    Twist steer(const Scene& scene, const Rollout& rollout, Fusion fusion) const {
        Twist top = scene.chassis.base.top;
        bool is_opening = rollout.time_s < opening_s;
        auto raised = [&](float share) { return share + (1.0f - share) * rule_relief; };
        float error = deviation_gain * fusion.turn + raised(fusion.pull) * rollout.aim_rad() +
                      (is_opening ? swerve_rad : 0.0f);
        float cruise = fminf(top.v * raised(fusion.speed), rollout.speed_limit(scene));
        float off = error / turn_only_rad;
        return {fminf(cruise * fmaxf(1.0f - off * off, 0.0f), top.v * (is_opening ? speed_share : 1.0f)),
                turn_gain * error};
    }
};

struct Outcome {
    float cost_m;
    Twist command;
};

struct Job {
    const Variant* variants;
    Outcome* outcomes;
    // Scratch for each block, unless it is in shared memory.
    float* spill;
    SectorInputs sector_inputs;
    Controls controls;
    // The contiguous sectors that the rules cover.
    u32 first_sector, sector_count;
    float reach_m;
    u32 count, steps;
    float first_s, later_s, horizon_s;
};

// The rules' answer for one of the sectors that they cover.
Fusion ask(const fuzzy::Program& program, fuzzy::Scratch scratch, const Job& job, const Scene& scene,
           const Rollout& rollout, u32 sector) {
    float bearing_rad = Sector::middle_rad(job.first_sector + sector);
    float gap_m = rollout.sense(scene, Point::toward(bearing_rad), job.reach_m);
    const SectorInputs& inputs = job.sector_inputs;
    float2 row = inputs.row(inputs.direction_gauge(program.ranges).show(bearing_rad),
                            inputs.range_gauge(program.ranges).show(gap_m));
    return Fusion::ask(job.controls, program, scratch, &row.x);
}

extern "C" __global__ void __launch_bounds__(fuzzy::THREADS)
    roll_out(const fuzzy::Program program, const Job job, const Scene scene) {
    extern __shared__ float shared[];
    float* block = job.spill ? job.spill + (size_t)blockIdx.x * program.slots * fuzzy::THREADS : shared;
    constexpr u32 TEAMS = fuzzy::THREADS / TEAM;
    u32 member = threadIdx.x % TEAM, leader = threadIdx.x % warp::LANES - member;
    for (u32 first = blockIdx.x * TEAMS; first < job.count; first += gridDim.x * TEAMS) {
        u32 index = first + threadIdx.x / TEAM;
        Variant variant = job.variants[min(index, job.count - 1)];
        Rollout rollout(scene, whole(variant.hops));
        Twist first_command{};
        for (u32 step = 0; step < job.steps; step++) {
            Fusion fusion = Fusion::empty(job.controls);
            for (u32 sector = member; sector - member < job.sector_count; sector += TEAM) {
                bool is_asked = sector < job.sector_count && !rollout.has_arrived;
                Fusion own = is_asked ? ask(program, {block + threadIdx.x}, job, scene, rollout, sector)
                                      : Fusion::empty(job.controls);
                for (u32 other = 0; other < TEAM; other++) fusion.add(warp::from(own, leader + other));
            }
            if (rollout.has_arrived) continue;
            float seconds = step == 0 ? job.first_s : job.later_s;
            Twist command = rollout.guarded(scene, variant.steer(scene, rollout, fusion), seconds);
            rollout.advance(scene, command, seconds, whole(variant.hops));
            if (step == 0) first_command = command;
        }
        if (member == 0 && index < job.count)
            job.outcomes[index] = {rollout.cost_m(scene, job.horizon_s), first_command};
    }
}
