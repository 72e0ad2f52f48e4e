// The twin of query.rs. `ranges` always holds the minimum and maximum of each input.
#pragma once

#include "bindings.cuh"

inline float clear_m() { return Range{Range::CLEAR}.metres(); }

struct Outlook {
    float skew_rad;
    bool has_goal;
    Point goal;
};

struct Gauge {
    Scale scale;
    float2 range;

    float show(float quantity) const { return fminf(fmaxf(scale.apply(quantity), range.x), range.y); }

    bool covers(float quantity) const {
        float value = scale.apply(quantity);
        return range.x <= value && value <= range.y;
    }

    bool is_near(float gap_m) const {
        float value = scale.apply(gap_m);
        return gap_m == 0.0f || (scale.factor > 0.0f ? value < range.y : value > range.x);
    }
};

// One sector's obstacle, as the rules are told of it.
struct Sighting {
    float bearing_rad, gap_m;
    Detail detail;

    static Sighting clear(u32 index) { return {Sector::middle_rad(index), clear_m()}; }
    bool is_clear() const { return gap_m == clear_m(); }

    float2 approach(float speed) const {
        if (is_clear()) return {};
        Point along = Point::toward(bearing_rad), relative = detail.velocity() - Point{speed, 0.0f};
        float sine = along.cross(relative) / fmaxf(relative.norm(), MIN_MISS_SPEED);
        return {-along.dot(relative), (gap_m + MISS_BASE_M) * sine};
    }
};

// The two inputs of rules that are evaluated for each sector.
struct SectorInputs {
    u32 direction, range;
    Scale direction_scale, range_scale;
    u32 sees_movers;

    // Sets the `sighting` of sector `index`. Returns whether the rules are asked about it.
    bool sight(const float2* ranges, u32 index, Sector sector, Detail detail, Sighting& sighting) const {
        float gap_m = sector.range.metres();
        bool is_near =
            Gauge{range_scale, ranges[range]}.is_near(gap_m) || (sees_movers && detail.is_moving());
        sighting = is_near ? Sighting{sector.bearing_rad, gap_m, detail} : Sighting::clear(index);
        return sector.range.bits != Range::UNKNOWN &&
               Gauge{direction_scale, ranges[direction]}.covers(sighting.bearing_rad);
    }
};

// Its range is unknown if all of the wedge is.
inline Sector nearest_in(const Sector* sectors, Wedge wedge) {
    Sector nearest = {{Range::UNKNOWN}};
    for (u32 index = wedge.first; index < wedge.first + wedge.count; index++) {
        if (sectors[index % SECTORS].range.bits < nearest.range.bits) nearest = sectors[index % SECTORS];
    }
    return {nearest.range, nearest.range.bits < Range::CLEAR ? nearest.bearing_rad : wedge.middle_rad()};
}

struct Query {
    const Feed* feeds;
    const float2* ranges;
    u32 inputs;

    // Fills in the row of `sighting`, or else the tick's only row. Returns whether to evaluate it. The
    // `sectors` are read only for an input that is bound to a wedge.
    bool fill(float* row, Sighting sighting, const Sector* sectors, float speed, Outlook outlook) const {
        float2 approach = sighting.approach(speed);
#pragma unroll 1
        for (u32 input = 0; input < inputs; input++) {
            Feed feed = feeds[input];
            float sensed = 0.0f;
            switch (feed.quantity) {
                case Feed::DIRECTION: sensed = sighting.bearing_rad + outlook.skew_rad; break;
                case Feed::RANGE: sensed = sighting.gap_m; break;
                case Feed::NEAREST:
                case Feed::NEAREST_BEARING: {
                    Sector nearest = nearest_in(sectors, feed.wedge);
                    if (nearest.range.bits == Range::UNKNOWN) return false;
                    sensed = feed.quantity == Feed::NEAREST ? nearest.range.metres() : nearest.bearing_rad;
                    break;
                }
                case Feed::GOAL_BEARING: sensed = outlook.has_goal ? outlook.goal.bearing() : 0.0f; break;
                case Feed::GOAL_DISTANCE: sensed = outlook.has_goal ? outlook.goal.norm() : clear_m(); break;
                case Feed::CONSTANT: break;
                case Feed::CLOSING: sensed = approach.x; break;
                case Feed::MISS: sensed = approach.y; break;
                case Feed::MOVER_TIME:
                    sensed = sighting.detail.is_moving() && approach.x > 0.0f ? sighting.gap_m / approach.x
                                                                              : clear_m();
                    break;
                case Feed::DOUBT: sensed = sighting.detail.doubt_m(); break;
                case Feed::OWN_SPEED: sensed = speed; break;
            }
            row[input] = Gauge{feed.scale, ranges[input]}.show(sensed);
        }
        return true;
    }
};
