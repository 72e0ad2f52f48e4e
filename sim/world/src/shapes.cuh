// The twin of shapes.rs, and of the cells of grid.rs. It finds only when a footprint touches
// anything. Each thread of a warp tries one circle, side or cell at a time.
#pragma once

#include "people.cuh"

struct Circle {
    Point centre;
    float radius_m;
    u32 tag;

    bool is_within(Point place, float reach_m) const {
        return (centre - place).dot(centre - place) <= (reach_m + radius_m) * (reach_m + radius_m);
    }
};

struct Side {
    Point from, to;

    Side inside(Frame frame) const { return {frame.to_inner(from), frame.to_inner(to)}; }

    float distance_to(Point point) const {
        Point along = to - from;
        float share = __saturatef((point - from).dot(along) / fmaxf(along.dot(along), MIN_POSITIVE));
        return (point - from - along * share).norm();
    }

    bool parts(Side other) const {
        return (to - from).cross(other.from - from) * (to - from).cross(other.to - from) < 0.0f;
    }

    // This side is in the robot's frame.
    bool touches(const Footprint& footprint) const {
        float distance_m = distance_to({});
        if (footprint.is_disc() || distance_m > 1.01f * footprint.radius_m)
            return distance_m <= footprint.radius_m;
        bool touched = footprint.gap(from) <= 0.0f;
        Point last = footprint.corners[footprint.corner_count() - 1];
#pragma unroll 1
        for (u32 index = 0; index < footprint.corner_count(); index++) {
            Side own = {last, footprint.corners[index]};
            touched |= (own.parts(*this) && parts(own)) || distance_to(own.from) == 0.0f;
            last = own.to;
        }
        return touched;
    }
};

struct Layout {
    struct List {
        u32 first, count;
    } circles, sides, movers, drops;
    u32 first_side_tag, first_cell;
    int width, height;
    float cell_m;
    Point grid_origin, grid_heading;
    people::Layout people;
};

struct World {
    const u32* words;
    const Layout& layout;
    double time_s;
    // It is read only if there are people.
    const people::Crowd* crowd;

    float4 item(u32 first, u32 index) const { return __ldg((const float4*)(words + first) + index); }

    Side side(u32 index) const {
        float4 ends = item(layout.sides.first, index);
        return {{ends.x, ends.y}, {ends.z, ends.w}};
    }

    u32 side_tag(u32 index) const { return __ldg(words + layout.first_side_tag + index); }

    // One thread goes through them all.
    bool is_over_drop(Point place) const {
        bool is_over = false;
#pragma unroll 1
        for (u32 index = 0; index < layout.drops.count; index++) {
            float4 drop = item(layout.drops.first, index);
            u32 first = __float_as_uint(drop.x), count = __float_as_uint(drop.w), crossings = 0;
#pragma unroll 1
            for (u32 at = 0; at < count; at++) {
                Point from = side(first + at).from - place, to = side(first + at).to - place;
                crossings += (from.y > 0.0f) != (to.y > 0.0f) && from.cross(to) * (to.y - from.y) > 0.0f;
            }
            is_over |= count > 0 ? crossings % 2 : (Point{drop.x, drop.y} - place).norm() <= drop.z;
        }
        return is_over;
    }

    u32 circle_count() const { return layout.circles.count + layout.movers.count; }

    Circle circle(u32 index) const {
        if (index >= layout.circles.count)
            return mover(item(layout.movers.first, index - layout.circles.count));
        float4 found = item(layout.circles.first, index);
        return {{found.x, found.y}, found.z, __float_as_uint(found.w)};
    }

    // One of the crowd's legs. If that person is not there now, it is a drop, which no ray meets.
    Circle leg(u32 index) const {
        const people::Stride& stride = crowd->stride(index / 2);
        float clock_s = crowd->clock_s(time_s);
        return {stride.leg(clock_s, index % 2 ? -1.0f : 1.0f), people::LEG_RADIUS_M * stride.scale(),
                stride.holds_at(clock_s) ? hash(stride.id, 0) << 4 | BRIGHT : DROP};
    }

    Circle mover(float4 words) const {
        u32 first = __float_as_uint(words.z), count = __float_as_uint(words.w),
            tag = __float_as_uint(item(first, 0).z);
        auto corner = [&](u32 index) {
            float4 found = item(first, index < count ? index : 0);
            return Point{found.x, found.y};
        };
        float lap_m = 0.0f;
#pragma unroll 1
        for (u32 index = 0; index < count; index++) lap_m += (corner(index + 1) - corner(index)).norm();
        float left_m = fmod(time_s * words.y, (double)lap_m);
#pragma unroll 1
        for (u32 index = 0; index < count; index++) {
            Point along = corner(index + 1) - corner(index);
            left_m -= along.norm();
            if (left_m < 0.0f) return {corner(index + 1) + along * (left_m / along.norm()), words.x, tag};
        }
        return {corner(0), words.x, tag};
    }

    bool has_grid() const { return layout.width > 0; }

    bool is_solid(int2 cell) const {
        if (cell.x < 0 || cell.x >= layout.width || cell.y < 0 || cell.y >= layout.height) return true;
        u32 index = cell.y * layout.width + cell.x;
        return __ldg(words + layout.first_cell + index / 32) >> index % 32 & 1;
    }

    int2 cell_of(Point point) const {
        auto index = [&](float x, int count) {
            return max(-1, min(__float2int_rd(x / layout.cell_m), count));
        };
        return {index(point.x, layout.width), index(point.y, layout.height)};
    }

    Frame localise(Frame frame) const {
        Frame grid = {layout.grid_origin, layout.grid_heading}, turn = {{}, layout.grid_heading};
        return {grid.to_inner(frame.origin), turn.to_inner(frame.heading)};
    }

    // The first of the `steps` up to now at whose end a footprint touched anything, or else `steps`. It
    // moved less than `closing_m` towards any. It cannot get inside a polygon without touching a side.
    u32 first_touch(const Footprint& footprint, const Frame* bodies, u32 steps, double step_s, double from_s,
                    float closing_m) const {
        Point place = bodies[steps - 1].origin;
        float reach_m = 1.01f * (footprint.radius_m + closing_m);
        u32 first = steps;
#pragma unroll 1
        for (u32 index = warp::lane(); index < circle_count(); index += warp::LANES) {
            Circle found = circle(index);
            bool is_near = found.is_within(place, reach_m) && found.tag % 16 != DROP;
#pragma unroll 1
            for (u32 step = 0; is_near && step < first; step++) {
                if (index >= layout.circles.count)
                    found = World{words, layout, from_s + (step + 1) * step_s}.circle(index);
                if (footprint.gap(bodies[step].to_inner(found.centre)) <= found.radius_m) first = step;
            }
        }
        warp::sync();
#pragma unroll 1
        for (u32 index = warp::lane(); index < layout.sides.count; index += warp::LANES) {
            Side found = side(index);
            bool is_near = found.distance_to(place) <= reach_m && side_tag(index) % 16 != DROP;
#pragma unroll 1
            for (u32 step = 0; is_near && step < first; step++) {
                if (found.inside(bodies[step]).touches(footprint)) first = step;
            }
        }
#pragma unroll 1
        for (u32 step = 0; step < first && has_grid(); step++) {
            if (touches_cells(footprint, localise(bodies[step]))) first = step;
        }
        return warp::least(first);
    }

    // Likewise for a wheel, `wheel_m` to either side, over a drop.
    u32 first_fall(float wheel_m, const Frame* bodies, u32 steps) const {
        u32 first = steps;
#pragma unroll 1
        for (u32 wheel = warp::lane(); wheel < 2 * first && layout.drops.count > 0; wheel += warp::LANES) {
            if (is_over_drop(bodies[wheel / 2].to_outer({0.0f, wheel % 2 ? wheel_m : -wheel_m})))
                first = wheel / 2;
        }
        return warp::least(first);
    }

    bool touches_cells(const Footprint& footprint, Frame body) const {
        Point reach = {footprint.radius_m, footprint.radius_m};
        int2 low = cell_of(body.origin - reach), high = cell_of(body.origin + reach);
        int columns = high.x - low.x + 1;
        for (int index = warp::lane(); index < columns * (high.y - low.y + 1); index += warp::LANES) {
            int2 cell = {low.x + index % columns, low.y + index / columns};
            auto corner = [&](u32 turn) {
                return Point{cell.x + (turn == 1 || turn == 2 ? 1.0f : 0.0f),
                             cell.y + (turn == 2 || turn == 3 ? 1.0f : 0.0f)} *
                       layout.cell_m;
            };
#pragma unroll 1
            for (u32 turn = 0; turn < 4 && is_solid(cell); turn++) {
                if (Side{corner(turn), corner(turn + 1)}.inside(body).touches(footprint)) return true;
            }
        }
        return is_solid(cell_of(body.origin));
    }
};
