// The twin of the world's sensors.rs, which takes shots, and of perception.rs, which absorbs them.
// Each is a kernel of its own, because together they would overflow the instruction cache.
#pragma once

#include "flaws.cuh"
#include "sectoring.cuh"

struct Mount {
    Pose pose;
    Beams beams;
};

// A robot's lidar, or its sonars.
struct Sensor {
    Fan fan;
    const Mount* mounts;
    u32 count, period_ms, lag_ms;
    // The room for the ranges of one tick: of a scan, or of each ping. It is a multiple of 4.
    u32 max_ranges;

    // How many scans or single pings there have been by then. A lidar may have skipped some.
    u32 shots_by(u32 now_ms) const { return (u64)now_ms * count / period_ms + 1; }
};

struct Shooting {
    const Sensor& sensor;
    World world;
    Pose body;
    Flaws flaws;
    u32 seed;
    // Shared memory: a shape for each thread, and a word for each beam of a lidar or two for each
    // ray of a cone.
    float4* waiting;
    float* rays;

    // `shot` counts from 1.
    void scan(u32 shot, Range* __restrict__ ranges) const {
        const Mount& lidar = sensor.mounts[0];
        Cast<false>{sensor.fan, waiting, rays}.run(world, body.then(lidar.pose).frame());
        u32 key = hash(seed, shot);
        float min_m = lidar.beams.min_range_m, max_m = lidar.beams.max_range_m;
        auto measure_all = [&](auto measure) {
#pragma unroll 1
            for (u32 beam = 4 * warp::lane(); beam < sensor.fan.rays; beam += 4 * warp::LANES) {
                float4 four = *(const float4*)(rays + beam);
                *(uint4*)(ranges + beam) = {measure(beam, four.x), measure(beam + 1, four.y),
                                            measure(beam + 2, four.z), measure(beam + 3, four.w)};
            }
        };
        if (!flaws.is_noisy())
            return measure_all(
                [&](u32, float distance_m) { return measure(distance_m, min_m, sensor.fan.reach_m).bits; });
        measure_all([&](u32 beam, float distance_m) {
            return flaws
                .measure(key, beam, distance_m < sensor.fan.reach_m ? distance_m : infinity(), min_m, max_m)
                .bits;
        });
    }

    Range ping(u32 shot) const {
        const Mount& sonar = sensor.mounts[(shot - 1) % sensor.count];
        Cast<true> cast = {sensor.fan, waiting, rays, rays + warp::LANES};
        cast.run(world, body.then(sonar.pose).frame());
        return flaws.measure(hash(seed, shot), 0, cast.first_echo(), sonar.beams.min_range_m,
                             sonar.beams.max_range_m);
    }
};

struct Absorbing {
    const Sensor& sensor;
    const Footprint& footprint;
    Frame body;
    u32 now_ms;
    const Range* ranges;
    LocalGrid& memory;
    Workings& workings;
};

struct Sensors {
    static constexpr u32 NEVER = ~0u;

    Sectoring sectoring;
    u32 heard_ms[SECTORS];
    // How many shots had been taken before this tick, and have been now.
    u32 absorbed, taken;

    void clear() {
        sectoring.clear();
        if (warp::lane() < SECTORS) heard_ms[warp::lane()] = NEVER;
        if (warp::lane() == 0) absorbed = taken = 0;
    }

    template <bool IS_LIDAR>
    void take(const Shooting& now, u32 now_ms, Range* ranges) {
        u32 before = warp::from(taken, 0), due = now.sensor.shots_by(now_ms);
        if (warp::lane() == 0) {
            absorbed = before;
            taken = due;
        }
        if (IS_LIDAR && due > before) now.scan(due, ranges);
        for (u32 shot = before; !IS_LIDAR && shot < due; shot++) {
            Range echo = now.ping(shot + 1);
            if (warp::lane() == 0) ranges[shot - before] = echo;
        }
    }

    void absorb_scan(const Absorbing& now) {
        if (!warp::any(taken > absorbed)) return;
        sectoring.absorb_scan({now.sensor.mounts[0].beams, now.body, now.ranges}, now.footprint, now.memory,
                              now.workings);
        if (warp::lane() == 0) heard_ms[0] = now.now_ms;
    }

    void absorb_echoes(const Absorbing& now) {
        __shared__ __align__(16) Range cone[warp::LANES];
        for (u32 shot = absorbed; shot < taken; shot++) {
            u32 sonar = shot % now.sensor.count;
            cone[warp::lane()] = now.ranges[shot - absorbed];
            if (warp::any(cone[warp::lane()].bits == Range::UNKNOWN)) continue;
            sectoring.absorb_echo(sonar, {now.sensor.mounts[sonar].beams, now.body, cone}, now.footprint,
                                  now.memory, now.workings);
            if (warp::lane() == 0) heard_ms[sonar] = now.now_ms;
        }
    }

    // It is infinite until every sensor has given some data.
    float age_ms(const Sensor& sensor, u32 now_ms) const {
        u32 oldest_ms = 0;
        for (u32 index = 0; index < sensor.count; index++) {
            if (heard_ms[index] == NEVER) return infinity();
            oldest_ms = max(oldest_ms, now_ms - heard_ms[index]);
        }
        return oldest_ms + sensor.lag_ms;
    }
};
