// The twin of bitmap.rs.
#pragma once

#include "geometry.cuh"
#include "warp.cuh"

// Rust's `u128`.
struct alignas(16) Row {
    u64 low, high;

    static Row bit(u32 column) { return Row{1, 0} << column; }

    bool is_empty() const { return (low | high) == 0; }
    Row operator&(Row other) const { return {low & other.low, high & other.high}; }
    Row operator|(Row other) const { return {low | other.low, high | other.high}; }
    Row operator^(Row other) const { return {low ^ other.low, high ^ other.high}; }
    Row operator~() const { return {~low, ~high}; }

    // Shifts by less than 128.
    Row operator<<(u32 by) const {
        return by >= 64 ? Row{0, low << (by - 64)} : Row{low << by, high << by | low >> 1 >> (63 - by)};
    }
    Row operator>>(u32 by) const {
        return by >= 64 ? Row{high >> (by - 64), 0} : Row{low >> by | high << 1 << (63 - by), high >> by};
    }

    // Takes out the lowest set bit, and returns its index.
    u32 pop() {
        u32 column = low ? __ffsll(low) - 1 : __ffsll(high) + 63;
        *this = low ? Row{low & (low - 1), high} : Row{0, high & (high - 1)};
        return column;
    }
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

// One thread's two rows of a bitmap that the warp holds in its registers.
struct RowPair {
    u64 rows[2];

    static u32 row(u32 which) { return 2 * warp::lane() + which; }

    // The rows next to its own.
    u64 below() const {
        return warp::from(warp::lane() < warp::LANES - 1 ? rows[1] : 0, (warp::lane() - 1) % warp::LANES);
    }
    u64 above() const { return warp::from(warp::lane() > 0 ? rows[0] : 0, (warp::lane() + 1) % warp::LANES); }

    RowPair dilated() const {
        u64 under = below(), over = above(), both = rows[0] | rows[1];
        auto widen = [](u64 column) { return column | column << 1 | column >> 1; };
        return {widen(both | under), widen(both | over)};
    }

    RowPair dilated(u32 cells) const {
        RowPair all = *this;
#pragma unroll 1
        for (u32 count = 0; count < cells; count++) all = all.dilated();
        return all;
    }

    // Its cells that are within so many of the `others`.
    RowPair near(RowPair others, u32 cells) const {
        others = others.dilated(cells);
        return {rows[0] & others.rows[0], rows[1] & others.rows[1]};
    }

    RowPair stretched(int2 step) const {
        RowPair all = *this;
#pragma unroll 1
        for (int done = 0; done < max(abs(step.x), abs(step.y)); done++) {
            auto sign = [&](int cells) { return done >= abs(cells) ? 0 : cells > 0 ? 1 : -1; };
            int up = sign(step.y), lean = sign(step.x) * up;
            auto grow = [&](u64 below, u64 here, u64 above) {
                return here | (up == 0     ? here << 1 | here >> 1
                               : lean == 0 ? below | above
                               : lean == 1 ? below << 1 | above >> 1
                                           : below >> 1 | above << 1);
            };
            u64 below = all.below(), above = all.above();
            all = {grow(below, all.rows[0], all.rows[1]), grow(all.rows[0], all.rows[1], above)};
        }
        return all;
    }
};
