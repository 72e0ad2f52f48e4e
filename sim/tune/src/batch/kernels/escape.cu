// Updates each drive's map of dead ends, and its route. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES, 24) update_escape(Arena arena, u32, u32) {
    __shared__ escape::Room room;
    Drive& drive = arena.drive(blockIdx.x);
    if (arena.has_ended[blockIdx.x] || drive.sensor_age_ms == infinity()) return;
    EscapeStore& store = arena.escape_store(blockIdx.x);
    escape::Escape own = {arena.chassis, drive.escape, store.arrays, room};
    u32 sector = min(warp::lane(), SECTORS - 1);
    bool has_taken = own.update(drive.policy.snag, store.sectors[sector], store.are_moving[sector],
                                arena.situation(drive), drive.has_searched);
    warp::sync();
    if (warp::lane() > 0) return;
    drive.escape = own.state;
    if (has_taken) drive.policy.snag = {};
}
