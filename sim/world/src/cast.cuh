// The twin of cast.rs, of ranging.rs, and of the rays of grid.rs.
//
// Shapes that are within reach wait until there is one for each thread of the warp, and each thread
// finds the angular span of one. Teams of threads then take a shape each, and a ray a thread.
#pragma once

#include "shapes.cuh"

constexpr float MIN_COS_INCIDENCE = 0.92388f;

struct Hit {
    float distance_m, cos_incidence;
};

struct Fan {
    const Point* directions;
    u32 rays;
    float first_rad, step_rad, reach_m;
};

// The angle between `bearing_rad` and either edge of a shape is at most `spread_rad`.
struct Span {
    float bearing_rad, spread_rad;
};

// One cast, in shared memory. A ray that meets nothing keeps the fan's reach as its distance.
template <bool WITH_INCIDENCE>
struct Cast {
    // This many rays to spare on each side of a span absorb the rounding of the angles.
    static constexpr float SPARE = 0.25f;

    const Fan& fan;
    // Room for a shape for each thread.
    float4* waiting;
    // Room for each ray, in aligned groups of four.
    float *distances_m, *cosines;

    void store(u32 ray, Hit hit) const {
        distances_m[ray] = hit.distance_m;
        if (WITH_INCIDENCE) cosines[ray] = hit.cos_incidence;
    }

    // Floats from 0 up sort as their bits do, and negative ones and NaN come after those.
    void note(u32 ray, Hit hit) const {
        u32 bits = __float_as_uint(hit.distance_m), before = atomicMin((u32*)distances_m + ray, bits);
        if (WITH_INCIDENCE && bits < before) cosines[ray] = hit.cos_incidence;
    }

    // `TEAM` threads take each shape.
    template <u32 TEAM, class Measure, class Meet>
    void meet_waiting(u32 count, Measure span_of, Meet meet) const {
        warp::sync();
        Span span = span_of(waiting[min(warp::lane(), count - 1)]);
        float rays_a_rad = __fdividef(1.0f, fan.step_rad), spread = span.spread_rad * rays_a_rad + SPARE;
        warp::sync();
#pragma unroll 1
        for (int turns = -1; turns <= 1; turns++) {
            float middle = (span.bearing_rad + turns * TAU - fan.first_rad) * rays_a_rad + 1.0f;
            u32 first = whole(middle - spread),
                end = warp::lane() < count ? min(whole(middle + spread), fan.rays) : 0;
            for (u32 owners = warp::ballot(first < end); owners;) {
                u32 leader = __ffs(owners) - 1, owner = min(leader + warp::lane() / TEAM, warp::LANES - 1);
                owners &= ~0u << (warp::LANES / TEAM - 1) << 1 << leader;
                float4 shape = waiting[min(owner, count - 1)];
                u32 ray = warp::from(first, owner) + warp::lane() % TEAM, last = warp::from(end, owner);
                // A ray beyond the span does no harm, and leaving it out would take a branch.
#pragma unroll 1
                do {
                    u32 tried = min(ray, fan.rays - 1);
                    float2 direction = __ldg((const float2*)fan.directions + tried);
                    note(tried, meet(shape, Point{direction.x, direction.y}));
                } while (warp::any((ray += TEAM) < last));
                if (WITH_INCIDENCE) warp::sync();
            }
        }
        warp::sync();
    }

    // `fetch` writes a shape as the sensor sees it, and returns whether it is within reach.
    template <u32 TEAM, class Fetch, class Measure, class Meet>
    void meet_all(u32 shapes, Fetch fetch, Measure span_of, Meet meet) const {
        u32 count = 0;
#pragma unroll 1
        for (u32 first = 0; first < shapes || count > 0; first += warp::LANES) {
            float4 shape;
            bool is_near = first + warp::lane() < shapes && fetch(first + warp::lane(), shape);
            u32 near = warp::ballot(is_near);
            if (first >= shapes || count + __popc(near) > warp::LANES) {
                meet_waiting<TEAM>(count, span_of, meet);
                count = 0;
            }
            if (is_near) waiting[count + warp::below(near)] = shape;
            count += __popc(near);
        }
    }

    void meet_circles(const World& world, Frame sensor) const {
        auto fetch = [&](u32 index, float4& shape) {
            Circle circle = world.circle(index);
            Point centre = sensor.to_inner(circle.centre);
            shape = {centre.x, centre.y, circle.radius_m, circle.radius_m * circle.radius_m};
            return circle.is_within(sensor.origin, 1.01f * fan.reach_m);
        };
        auto span_of = [&](float4 shape) {
            Point centre = {shape.x, shape.y};
            if (warp::any(centre.norm() <= shape.z)) {
                for (u32 ray = warp::lane(); ray < fan.rays; ray += warp::LANES) store(ray, {0.0f, 1.0f});
            }
            return Span{centre.bearing(), fminf(shape.z * rsqrtf(centre.dot(centre) - shape.w), 0.5f * PI)};
        };
        // A post spans few rays, so teams are small. But a ray's incidence needs its hits in turn.
        meet_all<WITH_INCIDENCE ? warp::LANES : 8>(
            world.circle_count(), fetch, span_of, [&](float4 shape, Point direction) {
                float miss = direction.cross({shape.x, shape.y}), depth_squared = shape.w - miss * miss;
                // The root of a negative number is slow. Its sign goes to the distance, with no branch.
                float depth = sqrtf(fabsf(depth_squared)),
                      distance_m = direction.dot({shape.x, shape.y}) - depth;
                return Hit{__uint_as_float(__float_as_uint(distance_m) |
                                           (__float_as_uint(depth_squared) & 0x80000000)),
                           depth / shape.z};
            });
    }

    void meet_sides(const World& world, Frame sensor) const {
        float reach_m = 1.01f * fan.reach_m;
        auto fetch = [&](u32 index, float4& shape) {
            Side side = world.side(index).inside(sensor);
            shape = {side.from.x, side.from.y, side.to.x, side.to.y};
            return side.distance_to({}) <= reach_m;
        };
        // Only the part within reach counts. It lies as far as `half` either way from the nearest point.
        auto span_of = [&](float4 shape) {
            Point from = {shape.x, shape.y}, along = Point{shape.z, shape.w} - from;
            float per_square = __fdividef(1.0f, along.dot(along)), nearest = -from.dot(along) * per_square;
            Point foot = from + along * nearest;
            float half = sqrtf(fmaxf(reach_m * reach_m - foot.dot(foot), 0.0f) * per_square);
            float start = (from + along * __saturatef(nearest - half)).bearing();
            float turn = (from + along * __saturatef(nearest + half)).bearing() - start;
            if (fabsf(turn) > PI) turn -= copysignf(TAU, turn);
            return Span{start + 0.5f * turn, 0.5f * fabsf(turn)};
        };
        meet_all<warp::LANES>(world.layout.sides.count, fetch, span_of, [&](float4 shape, Point direction) {
            Point from = {shape.x, shape.y}, to = {shape.z, shape.w}, along = to - from;
            float facing = direction.cross(along), distance_m = from.cross(along) / facing;
            return Hit{direction.cross(from) * direction.cross(to) <= 0.0f ? distance_m : -1.0f,
                       fabsf(facing) / along.norm()};
        });
    }

    void meet_cells(const World& world, Frame sensor) const {
        for (u32 ray = warp::lane(); ray < fan.rays; ray += warp::LANES) {
            Point from = sensor.origin, direction = fan.directions[ray].rotated(sensor.heading);
            auto exit = [&](int cell, float from, float direction) {
                return direction == 0.0f
                           ? infinity()
                           : ((cell + (direction > 0.0f)) * world.layout.cell_m - from) / direction;
            };
            int2 cell = world.cell_of(from);
            Point exits = {exit(cell.x, from.x, direction.x), exit(cell.y, from.y, direction.y)};
            float distance_m = 0.0f, reach_m = distances_m[ray];
            while (distance_m < reach_m && !world.is_solid(cell)) {
                bool is_up = exits.y < exits.x;
                distance_m = fmaxf(is_up ? exits.y : exits.x, 0.0f);
                int next = (is_up ? cell.y : cell.x) + ((is_up ? direction.y : direction.x) > 0.0f ? 1 : -1);
                float leaves = exit(next, is_up ? from.y : from.x, is_up ? direction.y : direction.x);
                cell = is_up ? int2{cell.x, next} : int2{next, cell.y};
                exits = is_up ? Point{exits.x, leaves} : Point{leaves, exits.y};
            }
            if (distance_m < reach_m) store(ray, {distance_m, 1.0f});
        }
        warp::sync();
    }

    void run(const World& world, Frame sensor) const {
        warp::sync();
#pragma unroll 1
        for (u32 ray = 4 * warp::lane(); ray < fan.rays; ray += 4 * warp::LANES) {
            *(float4*)(distances_m + ray) = {fan.reach_m, fan.reach_m, fan.reach_m, fan.reach_m};
        }
        warp::sync();
        meet_circles(world, sensor);
        meet_sides(world, sensor);
        if (world.has_grid()) meet_cells(world, world.localise(sensor));
    }

    // For a cone. It is infinite if there is no echo.
    float first_echo() const {
        u32 ray = warp::lane();
        float own = ray < fan.rays ? distances_m[ray] : fan.reach_m;
        bool is_corner =
            ray > 0 && ray + 1 < fan.rays && distances_m[ray - 1] > own && distances_m[ray + 1] > own;
        return warp::least(
            own < fan.reach_m && (is_corner || cosines[ray] >= MIN_COS_INCIDENCE) ? own : infinity());
    }
};

inline Range measure(float distance_m, float min_m, float max_m) {
    u32 rounded = __float_as_uint(1e-3f * fmaxf(truncf(1e3f * distance_m + 0.5f), 3.0f));
    return {distance_m >= max_m ? Range::CLEAR : distance_m < min_m ? Range::TOO_CLOSE : rounded};
}
