// The twin of queries.rs, and of the structs that it reads.
#pragma once

#include "body.cuh"
#include "lanes.cuh"

struct Disc {
    Point centre, velocity;
    float radius_m, edge_m, per_edge_m, weight, still, moving, berth_s, ahead_s;
};

struct Discs {
    const Disc *first, *last;

    const Disc* begin() const { return first; }
    const Disc* end() const { return last; }
};

struct Guidance {
    float cost_m;
    Point aim;
};

struct Scene {
    const u32* cells;
    const int* routes;
    const Disc* discs;
    const u32* groups;
    Chassis chassis;
    float half_width_m, cell_m, margin_m, rounding_m, close_m, close_cost, cruise_speed, view_cosine;
    // The first and the third are the core's maximum and minimum.
    Point corners[4];
    Point origin, heading;
    Twist twist;
    float ahead_s, sensor_age_s;
    Point goal;
    float within_m, people_share;
    u32 occlusion_count;
    Point occlusions[MAX_OCCLUSIONS];

    Discs likeliest(u32 group) const { return {discs + groups[3 * group], discs + groups[3 * group + 1]}; }
    Discs futures(u32 group) const { return {discs + groups[3 * group], discs + groups[3 * group + 2]}; }

    float radius_m() const { return chassis.footprint.radius_m; }
    float reach_m() const { return (REACH - 1) * cell_m; }

    Point nearest(Point place) const {
        constexpr u32 DIGITS = (1 << OFFSET_BITS) - 1;
        Point at = place * (1.0f / cell_m);
        int column = lane::bin(at.x, CELLS), row = lane::bin(at.y, CELLS);
        u32 word = __ldg(cells + row * CELLS + column);
        Point parts = {float(word & DIGITS), float(word >> OFFSET_BITS & DIGITS)};
        Point mark = Point{float(column), float(row)} + parts * (1.0f / CELL_PARTS);
        return Point{mark.x + (0.5f - OFFSET_CELLS), mark.y + (0.5f - OFFSET_CELLS)} * cell_m;
    }

    float gap_m(Frame body, float enough_m) const {
        const Footprint& footprint = chassis.footprint;
        Point mark = nearest(body.origin);
        float away_m = (mark - body.origin).norm(), min_m = fminf(away_m, reach_m()) - radius_m();
        if (footprint.is_disc() || !(min_m <= enough_m && away_m < reach_m())) return min_m;
        Point marks[4];
        for (u32 at = 0; at < 4; at++) marks[at] = nearest(body.to_outer(corners[at] * PROBE_SHARE));
        float gap = footprint.gap(body.to_inner(mark));
        for (Point other : marks) gap = fminf(gap, footprint.gap(body.to_inner(other)));
        return gap;
    }

    static int hop_columns(int route) {
        int columns = int(HOP_COLUMNS >> ((route & 7) << 2) & 7) - 2;
        return route & 8 ? -columns : columns;
    }

    Guidance guidance(Point place, float hops) const {
        constexpr int SIDE = WINDOW_SQUARES;
        float square_m = 2.0f * cell_m;
        auto middle = [&](int column, int row) { return Point{column + 0.5f, row + 0.5f} * square_m; };
        Point at = place * (1.0f / square_m);
        int column = lane::bin(at.x, SIDE), row = lane::bin(at.y, SIDE);
        int first = __ldg(routes + row * SIDE + column), route = first;
        if (first == 0) return {NO_ROUTE_M + (goal - place).norm(), goal};
        Point start = middle(column, row);
        for (float taken = 1.0f; hops >= taken && route != int(AT_GOAL); taken += 1.0f) {
            int next_column = column + hop_columns(route), next_row = row + hop_columns(route + 12);
            if ((next_column | next_row) & -SIDE) break;
            column = next_column;
            row = next_row;
            route = __ldg(routes + row * SIDE + column);
        }
        Point aim = route == int(AT_GOAL) ? goal : middle(column, row);
        float route_m = (first >> 4) * (square_m / SQUARE_COST);
        return {(route_m - (aim - start).norm()) + (aim - place).norm(), aim};
    }
};
