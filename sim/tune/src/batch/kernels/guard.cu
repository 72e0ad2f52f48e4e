// Cuts each drive's command. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES, 24) guard(Arena arena, u32, u32) {
    __shared__ GuardRoom room;
    Drive& drive = arena.drive(blockIdx.x);
    Memory memory = arena.memory(blockIdx.x);
    warp::prefetch(&drive.coverage, sizeof(Coverage));
    warp::prefetch(memory.grid.layers, sizeof(Marks));
    Commands sent = drive.sent;
    Motion motion = {drive.odometry.pose, drive.odometry.twist, 1e-3f * drive.sensor_age_ms,
                     drive.escape.needs_time()};
    Twist wanted = drive.wanted;
    if (warp::any(arena.has_ended[blockIdx.x] || motion.sensor_age_s == infinity())) return;
    Guard own = {arena.chassis, sent, memory, room};
    Stall stall = own.pass(wanted, motion);
    if (warp::lane() > 0) return;
    drive.memory = memory.state;
    drive.sent = sent;
    drive.stall = stall;
    drive.has_searched = own.has_searched;
}
