// The twin of the world's sensors.rs and lidar.rs, which take shots, and of perception.rs, which absorbs
// them. Each is a kernel of its own, because together they would overflow the instruction cache.
#pragma once

#include "cast.cuh"
#include "flaws.cuh"
#include "sectoring.cuh"

struct Mount {
    Pose pose;
    Beams beams;
    // The ranges that a switch reads when it trips.
    float arc_m[BEAMS_A_CONE];
};

// The shots of one tick, counted from 0 over the whole drive. A lidar takes only the last.
struct Shots {
    u32 first, end;
};

// A lidar, or a group that is read in turn.
struct Sensor {
    Fan fan;
    const Mount* mounts;
    SensorKind kind;
    u32 count, period_ms, lag_ms;
    // Where its part begins among the robot's mounts, and among the ranges of a tick.
    u32 first_mount, first_range;
    // Where beams may be lost, a far hit differs from none, so rays go further.
    float real_reach_m;

    bool is_switch() const { return kind == SensorKind::BUMPERS || kind == SensorKind::CLIFFS; }

    Shots shots(u32 now_ms, u32 tick_ms) const {
        auto by = [&](u32 time_ms) { return u32((u64)time_ms * count / period_ms + 1); };
        return {now_ms > 0 ? by(now_ms - tick_ms) : 0, by(now_ms)};
    }
};

struct Shooting {
    World world;
    Pose body;
    Flaws flaws;
    Realism realism;
    // Shared memory. There is a word for each beam of a lidar, or two for each ray of a cone.
    Waiting& waiting;
    u32* rays;

    // `shot` counts from 1.
    Range read(const Beams& beams, u32 shot, u32 beam, Met met, Met previous) const {
        float error_m;
        beam += BEAMS_PER_SENSOR * beams.sensor;
        if (!flaws.draw_error(realism.seed, shot, beam, error_m)) return {Range::UNKNOWN};
        return realism.range(shot, beam, met.distance_m(), met.tenths(), previous.distance_m(), error_m,
                             beams.min_range_m, beams.max_range_m);
    }

    void scan(const Sensor& sensor, u32 shot, Range* __restrict__ ranges) const {
        const Mount& lidar = sensor.mounts[0];
        Fan fan = sensor.fan;
        if (flaws.is_real) fan.reach_m = sensor.real_reach_m;
        Cast<false> cast = {fan, realism.vision(SensorKind::LIDAR), waiting, rays};
        cast.run(world, body.then(lidar.pose).frame());
#pragma unroll 2
        for (u32 beam = warp::lane(); beam < sensor.fan.rays; beam += warp::LANES)
            ranges[beam] = read(lidar.beams, shot, beam, cast.met_by(beam), cast.met_by(beam - 1));
    }

    Cast<true> cone(const Sensor& sensor, Pose mount) const {
        Cast<true> cast = {sensor.fan, realism.vision(sensor.kind), waiting, rays,
                           (float*)rays + warp::LANES};
        cast.run(world, body.then(mount).frame());
        return cast;
    }

    bool is_pressed(const Sensor& sensor, u32 member, const Footprint& footprint) const {
        Pose facing = {{}, sensor.mounts[member].pose.position.bearing()};
        float distance_m = cone(sensor, facing).met_by(warp::lane()).distance_m();
        return warp::any(
            distance_m < infinity() &&
            footprint.gap(
                (sensor.fan.directions[warp::lane()] * distance_m).rotated(facing.frame().heading)) < BUMP_M);
    }

    Range ping(const Sensor& sensor, u32 shot, const Footprint& footprint, bool is_bumping) const {
        u32 member = (shot - 1) % sensor.count;
        const Mount& mount = sensor.mounts[member];
        if (sensor.is_switch()) {
            bool is_tripped = sensor.kind == SensorKind::CLIFFS
                                  ? world.is_over_drop(body.frame().to_outer(mount.pose.position))
                                  : is_bumping && is_pressed(sensor, member, footprint);
            return {is_tripped ? Range::TOO_CLOSE : Range::CLEAR};
        }
        Cast<true> cast = cone(sensor, mount.pose);
        Met met = sensor.kind == SensorKind::SONARS ? cast.first_echo() : cast.nearest(true);
        Range range = read(mount.beams, shot, 0, met, Met::nothing());
        return range.bits == Range::CLEAR ? Range{Range::NO_RETURN} : range;
    }
};

// When each of the robot's mounts last gave data.
struct Hearing {
    static constexpr u32 NEVER = ~0u;

    u32 heard_ms[MAX_MOUNTS];

    // It is infinite until every sensor has given some data.
    float age_ms(const Sensor* sensors, u32 count, u32 now_ms) const {
        u32 oldest_ms = 0;
        for (u32 index = 0; index < count; index++) {
            for (u32 member = 0; member < sensors[index].count; member++) {
                u32 then_ms = heard_ms[sensors[index].first_mount + member];
                if (then_ms == NEVER) return infinity();
                oldest_ms = max(oldest_ms, now_ms - then_ms + sensors[index].lag_ms);
            }
        }
        return oldest_ms;
    }
};

// Absorbs the `range` that a sonar, a ToF ranger or a switch read from `body`.
inline void absorb_echo(const Sensor& sensor, u32 member, Range range, Frame body, Memory& memory,
                        Sight& sight) {
    __shared__ __align__(16) Range cone[warp::LANES];
    const Mount& mount = sensor.mounts[member];
    if (sensor.is_switch()) {
        bool is_tripped = range.bits == Range::TOO_CLOSE;
        memory.state.trips.note(sensor.first_mount + member, sensor.kind, mount.pose.position, is_tripped);
        if (!is_tripped) return;
        range = Range::of(mount.arc_m[warp::lane() % BEAMS_A_CONE]);
    }
    warp::sync();
    cone[warp::lane()] = range;
    BeamEnd middle = sectoring::absorb_echo({mount.beams, body, cone}, memory, sight);
    if (!sensor.is_switch() && warp::lane() == 0)
        memory.grid.layers[mount.beams.sensor].sightings[member] = middle;
}
