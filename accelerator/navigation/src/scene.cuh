// The twin of the queries in scene.rs and model.rs, operation for operation.
#pragma once

#include "body.cuh"

// The column offsets of the 16 hops of cost_to_go.rs, plus 2, one in each hex digit from the lowest. A hop's
// row offset is the column offset of the hop a quarter of a turn before it.
constexpr u64 HOP_COLUMNS = 0x4332110101123343;

struct Mover {
    Point centre, velocity;
    float radius_m, speed, free_s;

    Point centre_after(float seconds) const {
        return centre + velocity * fminf(seconds, 2.0f * free_s - seconds);
    }
};

struct Guidance {
    float cost_m;
    Point aim;
};

struct Scene {
    const Point* marks;
    const u32* nearest_marks;
    const u32* routes;
    Chassis chassis;
    float half_width_m, cell_m, margin_m, close_m, close_cost, cruise_speed;
    Point corners[4];
    Point origin, heading;
    Twist twist;
    float ahead_s, sensor_age_s;
    Point goal;
    float within_m;
    u32 mover_count;
    Mover movers[MAX_MOVERS];
    float hidden_speed;
    u32 occlusion_count;
    Point occlusions[MAX_OCCLUSIONS];

    Point nearest_inside(Point point) const {
        return {fminf(fmaxf(point.x, corners[2].x), corners[0].x),
                fminf(fmaxf(point.y, corners[2].y), corners[0].y)};
    }

    static u32 line(float x, u32 lines) { return min(whole(x), lines - 1); }

    float reach_m() const { return (REACH - 1) * cell_m; }

    // Whether a mark is in reach of `place`. If not, `mark` is left as it is.
    bool nearest(Point place, Point& mark) const {
        Point at = place * (1.0f / cell_m);
        u32 number = nearest_marks[line(at.y, CELLS) * CELLS + line(at.x, CELLS)] & NUMBER_BITS;
        if (number != 0) mark = marks[number];
        return number != 0;
    }

    float gap_m(Frame body, float enough_m) const {
        const Footprint& footprint = chassis.footprint;
        Point mark;
        if (!nearest(body.origin, mark)) return reach_m() - footprint.radius_m;
        float min_m = fminf((mark - body.origin).norm(), reach_m()) - footprint.radius_m;
        if (footprint.is_disc() || !(min_m <= enough_m)) return min_m;
        float gap = footprint.gap(body.to_inner(mark));
        for (Point corner : corners) {
            Point other = mark;
            nearest(body.to_outer(corner * PROBE_SHARE), other);
            gap = fminf(gap, footprint.gap(body.to_inner(other)));
        }
        return gap;
    }

    Guidance guidance(Point place, u32 hops) const {
        float square_m = 2.0f * cell_m;
        auto middle = [&](u32 column, u32 row) { return Point{column + 0.5f, row + 0.5f} * square_m; };
        auto columns = [](u32 hop) { return u32(HOP_COLUMNS >> 4 * (hop % 16)) % 16 - 2; };
        u32 column = line(place.x * (1.0f / square_m), WINDOW_SQUARES),
            row = line(place.y * (1.0f / square_m), WINDOW_SQUARES);
        u32 first = routes[row * WINDOW_SQUARES + column], route = first;
        if (first == 0) return {NO_ROUTE_M + (goal - place).norm(), goal};
        Point start = middle(column, row);
        for (u32 hop = 0; hop < hops; hop++) {
            u32 next_column = column + columns(route), next_row = row + columns(route + 12);
            if (route == AT_GOAL || next_column >= WINDOW_SQUARES || next_row >= WINDOW_SQUARES) break;
            column = next_column;
            row = next_row;
            route = routes[row * WINDOW_SQUARES + column];
        }
        Point aim = route == AT_GOAL ? goal : middle(column, row);
        float cost_m = (first >> 4) * (square_m / SQUARE_COST);
        return {cost_m + (aim - place).norm() - (aim - start).norm(), aim};
    }
};
