//! A set of positions in a segment.

#[derive(Default)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn get(&self, position: u32) -> bool {
        self.0.get(position as usize / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    pub fn make_room(&mut self, position: u32) {
        if position as usize / 64 >= self.0.len() {
            self.0.resize(position as usize / 64 + 1, 0);
        }
    }

    pub fn set(&mut self, position: u32) {
        self.make_room(position);
        self.0[position as usize / 64] |= 1 << (position % 64);
    }

    /// Removes the position, and the others in its word of 64.
    pub fn clear_around(&mut self, position: u32) {
        self.0[position as usize / 64] = 0;
    }
}
