// What the kernels of whole drives share. They are the twin of drive.rs, in files that compile in parallel.
// A tick of all live drives is these launches.
//
//   judge       a warp a drive     judges contact in the last tick
//   gather      a warp a drive     places the people of a new drive, if any world has some
//   scan, ping  a warp a drive     casts this tick's rays, of the lidars and of the rest
//   absorb_*    a warp a drive     remembers their ranges
//   ask         a warp a drive     asks about each sector
//   sift        a thread a sector  lists the sectors that are not clear
//   infer       a thread a row     evaluates the rules
//   steer       a thread a drive   fuses the answers, and runs the policy
//   guard       a warp a drive     cuts the command
//   update_escape  a warp a drive  maps the sectors, and seeks a way round what blocks the goal
//   walk        a warp a drive     sets those people going
//   move        a thread a drive   moves the body, and judges its progress
//
// A clear sector always asks the same, so `ask_clear` and `infer` answer those once at the start.
// That does not hold for rules with an input that is not a sector's own, so for those every sector is listed.
//
// Every kernel is told the places on the list that it is for. It skips drives that have ended.
#pragma once

#include "arena.cuh"

constexpr u32 THREADS = fuzzy::THREADS;

inline u32 thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

// Puts the drive at this place on the list at its start. The whole warp calls it.
inline void begin(const Arena& arena, u32 place) {
    u32 number = arena.live[place].number;
    Drive& drive = arena.drive(place);
    const Trial& trial = arena.trials[number];
    Pose pose = arena.courses[trial.course].start;
    Memory memory = {arena.chassis, {}, arena.grid(place)};
    memory.reset(pose.frame());
    drive.hearing.heard_ms[warp::lane()] = Hearing::NEVER;
    if (warp::lane() > 0) return;
    drive.memory = memory.state;
    drive.trial = number;
    drive.course = trial.course;
    drive.program = number / arena.trials_per_program;
    drive.plant = {pose, trial.flaws.odometry_gain(trial.seed), trial.realism().slip(arena.chassis.motion)};
    drive.odometry = {pose.frame()};
    drive.odometry.update(drive.plant, arena.chassis, trial.realism());
    drive.is_bumping = 0;
    drive.sent = {};
    drive.stall = {};
    drive.policy = {};
    drive.escape = {};
    drive.judge = {{STOPPED, 0, 0.0f, infinity(), 0.0f, 0.0f, pose},
                   pose.position,
                   1e-3 * (trial.arming_tick * arena.tick_ms)};
}

// What the sensors of this block's drive need, if it is at `body` at `time_s`.
inline Shooting shooting(const Arena& arena, const Drive& drive, Pose body, double time_s) {
    __shared__ Waiting waiting;
    extern __shared__ __align__(16) u32 rays[];
    const Trial& trial = arena.trials[drive.trial];
    return {{arena.atlas, arena.courses[drive.course].layout, time_s, arena.crowd(blockIdx.x)},
            body,
            trial.flaws,
            trial.realism(),
            waiting,
            rays};
}

// Calls `take` with each lidar, or each other sensor, that has shots in this tick, and with its ranges.
template <bool OF_LIDARS, class Take>
void each_due(const Arena& arena, const Drive& drive, Take take) {
#pragma unroll 1
    for (u32 index = 0; index < arena.sensor_count; index++) {
        const Sensor& sensor = arena.sensors[index];
        if ((sensor.kind == SensorKind::LIDAR) != OF_LIDARS) continue;
        Shots shots = sensor.shots(arena.now_ms(drive), arena.tick_ms);
        if (shots.first < shots.end) take(sensor, shots, arena.ranges_of(blockIdx.x) + sensor.first_range);
    }
}

// A bit for each sensor whose marks count in the sectors.
inline u32 marked_sensors(const Arena& arena) {
    u32 marked = 0;
    for (u32 index = 0; index < arena.sensor_count; index++)
        marked |= (arena.sensors[index].kind != SensorKind::LIDAR) << index;
    return marked;
}

// This thread's sector, of this block's drive.
inline Sector own_sector(const Arena& arena, const Drive& drive, Nearest& nearest) {
    return sectoring::sector(drive.odometry.pose, arena.chassis.footprint, arena.grid(blockIdx.x),
                             marked_sensors(arena), nearest);
}
