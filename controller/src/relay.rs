//! Sends one scan at a time to the host, in the bandwidth that readings leave.
//!
//! A board has no spare RAM for the scan, so its beams are `held` in the upload buffer.

use sidestep_protocol::beams::Millimetres;
use sidestep_protocol::scans::{self, Head};
use sidestep_protocol::{Encoded, Scan};

use crate::odometry::Odometry;
use crate::onboard::Image;

/// The expected size of a beam: one byte on a smooth surface, and four at each edge.
const BYTES_PER_BEAM: usize = 2;
/// The usual size of a chunk's header and framing.
const BYTES_PER_CHUNK: usize = 60;
/// The maximum decimation for bandwidth. Beyond it, a slow link gets fewer scans instead.
const MAX_STRIDE: usize = 4;
/// A controller that runs the rules itself has time for only this many beams.
const BUSY_BEAMS: usize = 180;

#[derive(Default)]
pub(crate) struct Relay {
    pub is_wanted: bool,
    pub is_busy: bool,
    /// How many scans the lidar has given.
    count: u16,
    /// The bytes that the last reading left over.
    spare: usize,
    head: Head,
    /// The index of the first buffered beam, and how many have been sent.
    first: u16,
    sent: usize,
    /// Whether this tick has sent none of them.
    is_stalled: bool,
}

impl Relay {
    /// Takes the bytes that this tick's reading leaves. Log records may use some of them yet.
    pub fn note_room(&mut self, spare: usize) {
        (self.spare, self.is_stalled) = (spare, true);
    }

    /// Takes a scan, unless the last is still being sent. The next will come in `ticks`.
    pub fn offer(
        &mut self,
        held: Option<&mut Image>,
        scan: Scan,
        taken_ms: [u32; 2],
        odometry: &Odometry,
        ticks: u16,
    ) {
        self.count = self.count.wrapping_add(1);
        let (Some(held), Ok(beams)) = (held, u16::try_from(scan.ranges.len())) else { return };
        if !self.is_wanted || self.sent < held.len() {
            return;
        }
        let carried =
            usize::from(ticks) * self.spare.saturating_sub(BYTES_PER_CHUNK) / BYTES_PER_BEAM;
        let carried = if self.is_busy { carried.min(BUSY_BEAMS) } else { carried };
        let stride = (scan.ranges.len().div_ceil(carried.max(1)).min(MAX_STRIDE))
            .max(scan.ranges.len().div_ceil(held.capacity()))
            .max(1);
        self.head = Head {
            number: self.count,
            beams,
            stride: stride as u8,
            first_rad: scan.first_rad,
            step_rad: scan.step_rad,
            taken_ms,
            bodies: taken_ms.map(|time_ms| odometry.pose_at(time_ms)),
        };
        // Rotating the offset makes each decimated scan fill the previous one's gaps.
        (self.first, self.sent) = ((self.first + 1) % stride as u16, 0);
        let kept = scan.ranges.get(self.first.into()..).unwrap_or_default();
        held.resize(kept.len().div_ceil(stride), 0).expect("the stride makes them fit");
        for (index, bits) in held.iter_mut().enumerate() {
            *bits = Millimetres::from(kept[index * stride]).to_bits();
        }
    }

    /// The next chunk, if one fits in `room` bytes.
    pub fn poll_transmit(&mut self, held: &mut Image, room: usize) -> Option<Encoded> {
        let rest = held.get(self.sent..).filter(|rest| self.is_wanted && !rest.is_empty())?;
        let first = self.first + self.sent as u16 * u16::from(self.head.stride);
        let ranges = rest.iter().map(|&bits| Millimetres::from_bits(bits));
        let chunk = scans::pack(&self.head, first, ranges, room);
        match chunk {
            Some((_, count)) => (self.sent, self.is_stalled) = (self.sent + count, false),
            // With no spare bandwidth, the scan would only grow stale.
            None if self.is_stalled => held.clear(),
            None => {}
        }
        chunk.map(|(frame, _)| frame)
    }
}
