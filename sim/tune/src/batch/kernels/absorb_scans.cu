// Remembers the lidars' ranges. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_scans(Arena arena, u32, u32) {
    __shared__ Workings workings;
    if (arena.has_ended[blockIdx.x]) return;
    Drive& drive = arena.drive(blockIdx.x);
    warp::prefetch(arena.ranges_of(blockIdx.x), arena.max_ranges * sizeof(Range));
    Memory memory = arena.memory(blockIdx.x);
    warp::prefetch(memory.grid.layers, sizeof(Marks));
    each_due<true>(arena, drive, [&](const Sensor& sensor, Shots, Range* ranges) {
        sectoring::absorb_scan({sensor.mounts[0].beams, drive.odometry.pose, ranges}, arena.now_ms(drive),
                               memory, workings);
        if (warp::lane() == 0) drive.hearing.heard_ms[sensor.first_mount] = arena.now_ms(drive);
    });
    warp::sync();
    if (warp::lane() == 0) drive.memory = memory.state;
}
