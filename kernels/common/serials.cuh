// This gives each network's serial (see gpubn/random/keys.py). The loader defines SERIALS_LISTED.
struct Serials {
  u64 first;
  const i64* listed;

  DEVICE u64 operator[](u64 network) const { return SERIALS_LISTED ? listed[network] : first + network; }

  DEVICE Serials operator+(u64 skipped) const { return {first + skipped, listed + (SERIALS_LISTED ? skipped : 0)}; }
};
