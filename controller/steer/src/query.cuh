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

// One sector's input values, whether the rules cover its bearing, and whether an obstacle is in range.
struct Sighting {
    float direction, range;
    bool is_asked, is_near;
};

// The two inputs of rules that are evaluated for each sector.
struct SectorInputs {
    u32 direction, range;
    Scale direction_scale, range_scale;

    Gauge direction_gauge(const float2* ranges) const { return {direction_scale, ranges[direction]}; }
    Gauge range_gauge(const float2* ranges) const { return {range_scale, ranges[range]}; }

    Sighting sighting(const float2* ranges, u32 index, Sector sector, float skew_rad) const {
        Gauge bearings = direction_gauge(ranges), gaps = range_gauge(ranges);
        bool is_near = gaps.is_near(sector.range.metres());
        float bearing_rad = is_near ? sector.bearing_rad : Sector::middle_rad(index);
        return {bearings.show(bearing_rad + skew_rad), gaps.show(is_near ? sector.range.metres() : clear_m()),
                sector.range.bits != Range::UNKNOWN && bearings.covers(bearing_rad), is_near};
    }

    // The row of rules that have no other inputs.
    float2 row(float for_direction, float for_range) const {
        return direction == 0 ? float2{for_direction, for_range} : float2{for_range, for_direction};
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

// Rules with any inputs.
struct Query {
    const Feed* feeds;
    const float2* ranges;
    u32 inputs;
    SectorInputs each;

    // Fills in the row of sector `index`, or else the tick's only row. Returns whether to evaluate it.
    bool fill(float* row, const Sector* sectors, u32 index, Outlook outlook) const {
        for (u32 input = 0; input < inputs; input++) {
            Feed feed = feeds[input];
            float sensed = 0.0f;
            if (feed.quantity == Feed::NEAREST || feed.quantity == Feed::NEAREST_BEARING) {
                Sector nearest = nearest_in(sectors, feed.wedge);
                if (nearest.range.bits == Range::UNKNOWN) return false;
                sensed = feed.quantity == Feed::NEAREST ? nearest.range.metres() : nearest.bearing_rad;
            } else if (feed.quantity == Feed::GOAL_BEARING) {
                sensed = outlook.has_goal ? outlook.goal.bearing() : 0.0f;
            } else if (feed.quantity == Feed::GOAL_DISTANCE) {
                sensed = outlook.has_goal ? outlook.goal.norm() : clear_m();
            }
            row[input] = Gauge{feed.scale, ranges[input]}.show(sensed);
        }
        if (each.direction == UNBOUND) return true;
        Sighting sighting = each.sighting(ranges, index, sectors[index], outlook.skew_rad);
        row[each.direction] = sighting.direction;
        row[each.range] = sighting.range;
        return sighting.is_asked;
    }
};
