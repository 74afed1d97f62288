pub struct BloomFilter(u128);

impl BloomFilter {
    /// False means that the key is certainly absent, which saves a read.
    pub fn may_contain(&self, hash: u64) -> bool {
        [hash, hash >> 32].iter().all(|part| self.0 >> (part % 128) & 1 == 1)
    }
}
