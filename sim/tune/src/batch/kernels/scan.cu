// Casts the lidars' rays. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) scan(Arena arena, u32, u32) {
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    Shooting now = shooting(arena, drive, drive.plant.pose, 1e-3 * arena.now_ms(drive));
    const Layout& layout = now.world.layout;
    warp::prefetch(arena.atlas + layout.circles.first,
                   sizeof(float4) * (layout.circles.count + layout.sides.count));
    each_due<true>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        now.scan(sensor, shots.end, ranges);
    });
}
