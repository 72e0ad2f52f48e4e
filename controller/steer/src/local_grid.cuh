// The twin of local_grid.rs. It lives in device memory, and each thread takes a row at a time.
// Every method that changes it leaves the warp synchronised.
#pragma once

#include "sight.cuh"

struct Region {
    Frame frame;
    Point low, high;
};

inline u64 odd_bits(Row bits) {
    auto pack = [](u32 word) {
        word = word >> 1 & 0x55555555;
        word = (word | word >> 1) & 0x33333333;
        word = (word | word >> 2) & 0x0f0f0f0f;
        word = (word | word >> 4) & 0x00ff00ff;
        return (u64)((word | word >> 8) & 0xffff);
    };
    return pack(bits.low) | pack(bits.low >> 32) << 16 | pack(bits.high) << 32 | pack(bits.high >> 32) << 48;
}

// The bits from `first` up.
inline u64 bits_from(u32 first) { return first < 64 ? ~0ull << first : 0; }

template <u32 SIZE, class T>
void scroll(T (&rows)[SIZE], int right, int up) {
    T moved[SIZE / warp::LANES];
    for (u32 i = 0; i < SIZE / warp::LANES; i++) {
        u32 from = i * warp::LANES + warp::lane() + up;
        bool stays = from < SIZE && abs(right) < (int)SIZE;
        moved[i] = !stays ? T{} : right >= 0 ? rows[from] >> right : rows[from] << -right;
    }
    warp::sync();
    for (u32 i = 0; i < SIZE / warp::LANES; i++) rows[i * warp::LANES + warp::lane()] = moved[i];
}

struct LocalGrid {
    Row hits[2 * CELLS];
    u64 covered[CELLS], covered_before[CELLS];
    int2 corner;
    float cell_m;

    void clear(float side_m) {
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES) {
            hits[2 * row] = hits[2 * row + 1] = {};
            covered[row] = covered_before[row] = 0;
        }
        if (warp::lane() == 0) {
            corner = {-(int)CELLS / 2, -(int)CELLS / 2};
            cell_m = side_m;
        }
        warp::sync();
    }

    float hit_slack_m() const { return 0.25f * SQRT_2 * cell_m; }
    float frontier_slack_m() const { return SQRT_2 * cell_m; }
    Point origin() const { return Point{(float)corner.x, (float)corner.y} * cell_m; }
    Point centre(u32 column, u32 row, float size_m) const {
        return origin() + Point{column + 0.5f, row + 0.5f} * size_m;
    }

    void centre_on(Point position) {
        auto cell = [&](float x) { return __float2int_rz(roundf(x / cell_m)) - (int)CELLS / 2; };
        int2 next = {cell(position.x), cell(position.y)}, shift = {next.x - corner.x, next.y - corner.y};
        if (shift.x == 0 && shift.y == 0) return;
        scroll(covered, shift.x, shift.y);
        scroll(covered_before, shift.x, shift.y);
        scroll(hits, 2 * shift.x, 2 * shift.y);
        if (warp::lane() == 0) corner = next;
        warp::sync();
    }

    u64 disc(u32 row, Point middle, float radius_m) const {
        Point to = middle - centre(0, row, cell_m);
        if (fabsf(to.y) > radius_m) return 0;
        float half_m = sqrtf(radius_m * radius_m - to.y * to.y);
        auto from = [&](float x) { return bits_from(whole(x / cell_m + 1.0f)); };
        return from(to.x - half_m) & ~from(to.x + half_m);
    }

    void cover_under(const Footprint& outline, Frame body, float margin_m) {
        float radius_m = outline.radius_m + margin_m, middle = (body.origin - origin()).y;
        auto row_at = [&](float y_m) { return min(whole(y_m / cell_m), CELLS - 1); };
#pragma unroll 1
        for (u32 row = row_at(middle - radius_m) + warp::lane(); row <= row_at(middle + radius_m);
             row += warp::LANES) {
            for (u64 bare = disc(row, body.origin, radius_m) & ~covered[row]; bare; bare &= bare - 1) {
                u32 column = __ffsll(bare) - 1;
                if (outline.gap(body.to_inner(centre(column, row, cell_m))) <= margin_m)
                    covered[row] |= 1ull << column;
            }
        }
        warp::sync();
    }

    void begin_stage(Point near, float keep_m) {
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES) {
            u64 older = covered_before[row];
            covered_before[row] = covered[row];
            covered[row] = (older | covered[row]) & disc(row, near, keep_m);
        }
        warp::sync();
    }

    template <class Note>
    void absorb(const Sweep& sweep, const Footprint& footprint, Sight& sight, Note note) {
        sight.draw(sweep, footprint, origin(), 0.5f * cell_m, note);
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES) {
            Row middle = sight.seen[2 * row + 1], above = row + 1 < CELLS ? sight.seen[2 * row + 2] : Row{};
            auto renew = [&](u32 fine_row, Row sides) {
                hits[fine_row] = (hits[fine_row] & ~(sides & sides >> 1)) | sight.hits[fine_row];
                return sight.hits[fine_row];
            };
            Row struck = renew(2 * row, sight.seen[2 * row] & middle) | renew(2 * row + 1, middle & above);
            covered[row] |= odd_bits(middle | struck | struck << 1);
        }
        warp::sync();
    }

    Row frontier(u32 row) const {
        auto cover = [&](u32 row) {
            return row - 1 < CELLS - 2 ? (covered[row] | covered_before[row]) & ~0ull >> 2 << 1 : 0;
        };
        u64 here = cover(row);
        return {~here & (here << 1 | here >> 1 | cover(row - 1) | cover(row + 1)), 0};
    }

    // Passes the centre of each set cell in `region`, in the region's frame, to `take` until that returns
    // false. All threads call `take` together, with whether they have a point.
    template <u32 SIZE, class Bits, class Take>
    bool all_within(const Region& region, Bits bits, Take take) const {
        float size_m = cell_m * ((float)CELLS / SIZE), cos = region.frame.heading.x,
              sin = region.frame.heading.y;
        Point first = region.frame.to_inner(centre(0, 0, size_m));
        Point right = Point{cos, -sin} * size_m, up = Point{sin, cos} * size_m;
        float per_m = 1.0f / size_m;
        Point middle = ((region.low + region.high) * 0.5f - first).rotated(region.frame.heading) * per_m;
        Point half = (region.high - region.low) * (0.5f * per_m);
        auto band = [](float half, float along, float across) {
            return fabsf(along) > 1e-3f ? float2{half / fabsf(along), -across / along} : float2{1e30f, 0.0f};
        };
        auto lines = [](float middle, float half) {
            return uint2{whole(middle - half + 1.0f), min(whole(middle + half + 1.0f), SIZE)};
        };
        float2 lengthwise = band(half.x, cos, sin), crosswise = band(half.y, -sin, cos);
        uint2 rows = lines(middle.y, half.x * fabsf(sin) + half.y * fabsf(cos));

#pragma unroll 1
        for (u32 bottom = rows.x; bottom < rows.y; bottom += warp::LANES) {
            u32 row = bottom + warp::lane();
            uint2 one = lines(middle.x + lengthwise.y * (row - middle.y), lengthwise.x);
            uint2 other = lines(middle.x + crosswise.y * (row - middle.y), crosswise.x);
            u32 start = max(one.x, other.x), end = min(one.y, other.y);
            Row left =
                row < rows.y && start < end ? bits(row) >> start & ~Row{} >> (128 - (end - start)) : Row{};
            while (warp::any(left.low | left.high)) {
                bool has_point = left.low | left.high;
                u32 column = start + (left.low ? __ffsll(left.low) - 1 : __ffsll(left.high) + 63);
                left = left.low ? Row{left.low & (left.low - 1), left.high}
                                : Row{0, left.high & (left.high - 1)};
                if (!take(has_point, first + right * column + up * row)) return false;
            }
        }
        return true;
    }
};
