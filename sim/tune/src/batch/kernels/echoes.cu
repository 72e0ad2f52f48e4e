// Reads every sensor but the lidars, and remembers their ranges. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ping(Arena arena, u32, u32) {
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    Shooting now = shooting(arena, drive, drive.plant.pose, 1e-3 * arena.now_ms(drive));
    each_due<false>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        for (u32 shot = shots.first; shot < shots.end; shot++) {
            Range echo = now.ping(sensor, shot + 1, arena.chassis.footprint, drive.is_bumping);
            if (warp::lane() == 0) ranges[shot - shots.first] = echo;
        }
    });
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_echoes(Arena arena, u32, u32) {
    __shared__ Sight sight;
    if (arena.has_ended[blockIdx.x]) return;
    Drive& drive = arena.drive(blockIdx.x);
    Memory memory = arena.memory(blockIdx.x);
    each_due<false>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        for (u32 shot = shots.first; shot < shots.end; shot++) {
            Range range = ranges[shot - shots.first];
            if (range.bits == Range::UNKNOWN) continue;
            u32 member = shot % sensor.count;
            absorb_echo(sensor, member, range, drive.odometry.pose, memory, sight);
            if (warp::lane() == 0) drive.hearing.heard_ms[sensor.first_mount + member] = arena.now_ms(drive);
        }
    });
    warp::sync();
    if (warp::lane() == 0) drive.memory = memory.state;
}
