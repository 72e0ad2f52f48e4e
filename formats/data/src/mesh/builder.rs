//! Builds a mesh while it is read. Its errors are strings, to which the reader adds the location.

use sidestep_soam::Mesh;

#[derive(Default)]
pub(super) struct MeshBuilder {
    vertices: Vec<[f64; 3]>,
    faces: Vec<[u32; 3]>,
}

impl MeshBuilder {
    pub fn vertices(&self) -> usize {
        self.vertices.len()
    }

    pub fn add_vertex(&mut self, vertex: [f64; 3]) -> Result<(), String> {
        let is_too_large = |along: &&f64| along.is_finite() && (**along as f32).is_infinite();
        if let Some(bad) = vertex.iter().find(is_too_large) {
            return Err(format!("point {} has the coordinate {bad:e}", self.vertices.len() + 1));
        }
        self.vertices.push(vertex);
        Ok(())
    }

    /// Adds a polygon as a triangle fan. Its corners are indices from 0, below `vertices`.
    pub fn add_face(&mut self, corners: &[f64], vertices: usize) -> Result<(), String> {
        let exists =
            |corner: f64| (0.0..vertices as f64).contains(&corner) && corner.fract() == 0.0;
        if let Some(at) = corners.iter().position(|&corner| !exists(corner)) {
            return Err(format!("corner {} of a face is none of the {vertices} points", at + 1));
        }
        let fan = corners.windows(2).skip(1).map(|side| [corners[0], side[0], side[1]]);
        self.faces.extend(fan.map(|face| face.map(|corner| corner as u32)));
        Ok(())
    }

    /// Removes non-finite points, which is how scanners mark a missing return, and the faces that
    /// use them. Returns how many points were removed.
    pub fn drop_missing(&mut self) -> usize {
        let (count, mut kept) = (self.vertices.len(), 0..);
        let is_present = |vertex: &[f64; 3]| vertex.iter().all(|along| along.is_finite());
        let renumber = |vertex| if is_present(vertex) { kept.next() } else { None };
        let numbers: Vec<Option<u32>> = self.vertices.iter().map(renumber).collect();
        let faces = self.faces.iter().map(|face| face.map(|corner| numbers[corner as usize]));
        self.faces = faces.filter_map(|[a, b, c]| Some([a?, b?, c?])).collect();
        self.vertices.retain(is_present);
        count - self.vertices.len()
    }

    pub fn finish(self) -> Result<Mesh, &'static str> {
        let Self { vertices, faces } = self;
        let first = *vertices.first().ok_or("it has no points")?;
        let reaches =
            vertices.iter().flat_map(|it| (0..3).map(|axis| (it[axis] - first[axis]).abs()));
        // Near the origin a shift gains no precision, so the numbers stay as written.
        let near = 16.0 * reaches.fold(0.0, f64::max);
        let origin = first.map(|along| if along.abs() > near { along } else { 0.0 });
        let offsets =
            vertices.iter().map(|it| [0, 1, 2].map(|axis| (it[axis] - origin[axis]) as f32));
        Ok(Mesh { origin, faces, ..Mesh::cloud(offsets.collect()) })
    }
}
