// Moves the people of each drive. drive.cuh says how threads divide the work.

#include "drive.cuh"

// Puts them in their places, if the drive has just begun.
extern "C" __global__ void __launch_bounds__(warp::LANES) gather(Arena arena, u32, u32) {
    const Drive& drive = arena.drive(blockIdx.x);
    if (drive.judge.report.ticks > 0) return;
    const Course& course = arena.courses[drive.course];
    arena.crowd(blockIdx.x)->begin(arena.atlas, course.layout.people, course.start.position);
}

extern "C" __global__ void __launch_bounds__(warp::LANES) walk(Arena arena, u32, u32) {
    const Drive& drive = arena.drive(blockIdx.x);
    if (arena.has_ended[blockIdx.x] || drive.judge.report.ticks < arena.trials[drive.trial].arming_tick)
        return;
    arena.crowd(blockIdx.x)
        ->advance(arena.atlas, arena.courses[drive.course].layout.people, arena.chassis.footprint,
                  drive.plant.pose, arena.now_ms(drive), arena.tick_ms);
}
