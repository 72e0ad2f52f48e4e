// The twin of math.rs, geometry.rs, footprint.rs and sensing.rs, operation for operation.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr float PI = 3.14159265358979f;
constexpr float TAU = 2.0f * PI;
constexpr float SQRT_2 = 1.41421356237310f;

inline float infinity() { return __uint_as_float(0x7f800000); }

// Rust's cast, which rounds towards 0 and saturates.
inline u32 whole(float x) { return __float2uint_rz(x); }

inline float wrap_angle(float angle) { return fabsf(angle) <= PI ? angle : remainderf(angle, TAU); }

struct Point {
    float x, y;

    static Point toward(float bearing) {
        float angle = wrap_angle(bearing);
        int quarters = __float2int_rz(angle * 0.636619772367581f + 2.5f) - 2;
        float x = (angle - quarters * (0.5f * PI)) + quarters * 4.371139e-8f, square = x * x;
        auto series = [&](float a, float b, float c, float d) {
            return (((a * square + b) * square + c) * square + d) * square;
        };
        float sin = x + x * series(1.0f / 362880.0f, -1.0f / 5040.0f, 1.0f / 120.0f, -1.0f / 6.0f);
        float cos = 1.0f + series(1.0f / 40320.0f, -1.0f / 720.0f, 1.0f / 24.0f, -0.5f);
        Point half = quarters & 1 ? Point{-sin, cos} : Point{cos, sin};
        return quarters & 2 ? Point{-half.x, -half.y} : half;
    }

    Point operator+(Point other) const { return {x + other.x, y + other.y}; }
    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
    Point operator*(float scale) const { return {x * scale, y * scale}; }
    float dot(Point other) const { return x * other.x + y * other.y; }
    float cross(Point other) const { return x * other.y - y * other.x; }
    float norm() const { return sqrtf(dot(*this)); }
    Point rotated(Point turn) const { return {x * turn.x - y * turn.y, x * turn.y + y * turn.x}; }

    float bearing() const {
        float near = fminf(fabsf(x), fabsf(y)), far = fmaxf(fabsf(x), fabsf(y));
        bool is_wide = near > (SQRT_2 - 1.0f) * far;
        float rise = is_wide ? near - far : near, run = is_wide ? near + far : far;
        float slope = run == 0.0f ? 0.0f : rise / run, square = slope * slope;
        float series = (((-1.0f / 15.0f) * square + 1.0f / 13.0f) * square - 1.0f / 11.0f) * square;
        series = (((series + 1.0f / 9.0f) * square - 1.0f / 7.0f) * square + 0.2f) * square;
        series = (series - 1.0f / 3.0f) * square;
        return unfolded(slope + slope * series + (is_wide ? 0.25f * PI : 0.0f));
    }

    // The bearing, given that of this point's mirror image in the first octant.
    float unfolded(float octant) const {
        float quadrant = fabsf(y) > fabsf(x) ? 0.5f * PI - octant : octant;
        return copysignf(x < 0.0f ? PI - quadrant : quadrant, y);
    }
};

struct alignas(16) Frame {
    Point origin, heading;

    static Frame identity() { return {{0.0f, 0.0f}, {1.0f, 0.0f}}; }
    Point to_outer(Point inner) const { return origin + inner.rotated(heading); }
    Point to_inner(Point outer) const { return {heading.dot(outer - origin), heading.cross(outer - origin)}; }
    Frame then(Frame inner) const { return {to_outer(inner.origin), inner.heading.rotated(heading)}; }
};

struct Pose {
    Point position;
    float yaw;

    Frame frame() const { return {position, Point::toward(yaw)}; }
    Pose then(Pose inner) const { return {frame().to_outer(inner.position), wrap_angle(yaw + inner.yaw)}; }
};

struct Twist {
    float v, w;

    bool operator!=(Twist other) const { return v != other.v || w != other.w; }

    Pose arc(float seconds) const {
        float half_turn = 0.5f * w * seconds;
        Point along = Point::toward(half_turn);
        float shrink = fabsf(half_turn) < 1e-4f ? 1.0f : along.y / half_turn;
        return {along * (v * seconds * shrink), 2.0f * half_turn};
    }
};

struct Footprint {
    u32 is_disc;
    // The turning radius.
    float radius_m;
    // A rectangle's middle lies this far ahead of the axle, and its corners this far from that.
    float middle_m;
    Point half;

    static Footprint disc(float radius_m) { return {1, radius_m, 0.0f, {0.0f, 0.0f}}; }

    float gap(Point point) const {
        if (is_disc) return point.norm() - radius_m;
        float along = fabsf(point.x - middle_m) - half.x, across = fabsf(point.y) - half.y;
        return along > 0.0f && across > 0.0f ? Point{along, across}.norm() : fmaxf(along, across);
    }

    // Widens a box to hold the outline of a robot at `body`.
    void widen(Frame body, Point& low, Point& high) const {
        float cos = fabsf(body.heading.x), sin = fabsf(body.heading.y);
        Point middle = body.origin + body.heading * middle_m;
        Point reach = is_disc ? Point{radius_m, radius_m}
                              : Point{half.x * cos + half.y * sin, half.x * sin + half.y * cos};
        low = {fminf(low.x, middle.x - reach.x), fminf(low.y, middle.y - reach.y)};
        high = {fmaxf(high.x, middle.x + reach.x), fmaxf(high.y, middle.y + reach.y)};
    }
};

// A distance, or one of three special values. They sort as: too close, near, far, clear, unknown.
struct Range {
    u32 bits;

    static constexpr u32 TOO_CLOSE = 0, CLEAR = 0x7f7fffff, UNKNOWN = 0x7f800000;
    static Range of(float metres) { return {metres > 0.0f ? __float_as_uint(metres) : TOO_CLOSE}; }
    float metres() const { return __uint_as_float(bits); }
};

constexpr u32 SECTORS = 24;

struct Sector {
    Range range;
    float bearing_rad;

    static constexpr float WIDTH_RAD = TAU / SECTORS;
    static u32 index_of(float bearing_rad) {
        return min(whole((bearing_rad + PI) * (1.0f / WIDTH_RAD)), SECTORS - 1);
    }
    static float middle_rad(u32 index) { return (index + 0.5f * (1.0f - SECTORS)) * WIDTH_RAD; }
};
