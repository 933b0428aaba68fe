// Draws Dirichlet table rows; gpubn/backends/numpy/tables/dirichlet.py explains the methods. The loader
// defines MAX_STATES, BY_CUTS, ROWS_PER_DRAW, HAS_ZEROS, ALPHA_IS_SMALL, and ALPHA_SIGN, the sign of
// alpha - 1.

// Returns a float strictly between 0 and 1.
DEVICE float uniform(u32 word) { return fminf(((float)word + 0.5f) * 0x1p-32f, 0x1.fffffep-1f); }

// Returns log(1 + y) less the first three terms of its series. A large d means a tiny y.
DEVICE float log_remainder(float y, float d) {
  float square = y * y;
  if (d < 64) return log1pf(y) - y + square * (0.5f - y * (1.0f / 3));
  return square * square * (-1.0f / 4 + y * (1.0f / 5 + y * (-1.0f / 6 + y * (1.0f / 7 + y * (-1.0f / 8 + y * (1.0f / 9))))));
}

// Makes Marsaglia and Tsang's test. The hardware's rough logarithm settles all but the close cases.
DEVICE bool accepts(float y, float test, float d) {
  float margin = 3 * d * (__logf(1 + y) - y + y * y * (0.5f - y * (1.0f / 3))) - __logf(test);
  bool close = d >= 64 || fabsf(margin) < 2e-5f * (d + 1);
  // Below y = -1 both sides are NaN, which fails.
  return close ? logf(test) < 3 * d * log_remainder(y, d) : margin > 0;
}

// Short table rows are unrolled, to stay in registers.
#if MAX_STATES <= 9
#define EACH_STATE(s) _Pragma("unroll") for (int s = 0; s < MAX_STATES; s++) if (s < states)
#else
#define EACH_STATE(s) for (int s = 0; s < states; s++)
#endif

// Its methods write through `Entries`, which has an operator[] that gives a float&.
struct Dirichlet {
  float inverse_alpha, d, c;
  int floor;
  u64 zeros_below;

  // Draws ROWS_PER_DRAW table rows, less any beyond the first `entries` entries.
  template <class Entries>
  DEVICE void draw(Entries out, int states, int entries, Stream stream, u32 first_entry) const {
    if constexpr (HAS_ZEROS) draw_with_zeros(out, states, stream, first_entry);
    else draw_positive(out, states, entries, stream, first_entry);
  }

  // Chooses the entries to keep, draws a table row of that many, and spreads it over them.
  template <class Entries>
  DEVICE void draw_with_zeros(Entries row, int states, Stream stream, u32 first_entry) const {
    Words words = {stream, COINS, first_entry};
    u32 kept[(MAX_STATES + 31) / 32] = {}, largest = 0;
    int length = 0, luckiest = 0;
    EACH_STATE(s) {
      words.cursor = s;
      u32 word = words.next();
      if (word >= zeros_below) kept[s / 32] |= 1u << s % 32, length++;
      if (word > largest) largest = word, luckiest = s;
    }
    if (!length) kept[MAX_STATES > 32 ? luckiest / 32 : 0] = 1u << luckiest % 32, length = 1;
    draw_positive(row, length, length, stream, first_entry);
    // Go from the end, so that no entry is overwritten before it has moved.
    for (int s = states - 1; s >= 0; s--) row[s] = kept[MAX_STATES > 32 ? s / 32 : 0] >> s % 32 & 1 ? row[--length] : 0.0f;
  }

  template <class Entries>
  DEVICE void draw_positive(Entries out, int states, int entries, Stream stream, u32 first_entry) const {
    Words words = {stream, UNIFORMS, first_entry};
    if constexpr (BY_CUTS) {
#pragma unroll
      for (int row = 0; row < ROWS_PER_DRAW; row++) {
        if (row && row * states >= entries) break;
        cut_row(out + row * states, states, words);
      }
    } else {
      if (ALPHA_SIGN != 0) draw_gammas(out, states, stream, first_entry);
      weigh_row(out, states, words);
    }
  }

  // Fills a table row with the gaps between sorted uniform cuts.
  template <class Entries>
  DEVICE void cut_row(Entries row, int states, Words& words) const {
    int spare = GRID - states * floor, cuts[MAX_STATES];
#pragma unroll
    for (int s = 0; s < MAX_STATES; s++) {
      int cut = s < MAX_STATES - 1 ? below(words.next(), spare + 1) : spare;
      cuts[s] = s < states - 1 ? cut : spare;
#pragma unroll
      for (int at = s; at > 0 && s < MAX_STATES - 1; at--) {
        int larger = max(cuts[at - 1], cuts[at]);
        cuts[at - 1] = min(cuts[at - 1], cuts[at]), cuts[at] = larger;
      }
    }
    EACH_STATE(s) row[s] = (cuts[s] - (s ? cuts[s - 1] : 0) + floor) * (1.0f / GRID);
  }

  // Draws Gamma(d + 1/3) variables, divided by d. A block gives two candidates.
  template <class Entries>
  DEVICE void draw_gammas(Entries row, int states, Stream stream, u32 first_entry) const {
#pragma unroll 1
    for (int filled = 0, attempt = 0; filled < states; attempt++) {
      Block block = stream.block(GAMMAS, first_entry, attempt);
      float square = -2 * logf(uniform(block.word[0])), radius = c * (square * rsqrtf(square));
      float angle = (int)block.word[1] * (3.14159265f * 0x1p-31f), directions[2] = {__cosf(angle), __sinf(angle)};
#pragma unroll
      for (int k = 0; k < 2; k++) {
        float y = radius * directions[k];
        if (accepts(y, uniform(block.word[2 + k]), d) && filled < states) row[filled++] = (1 + y) * (1 + y) * (1 + y);
      }
    }
  }

  // Returns (1 - shortfall)^(1 / alpha). A small alpha would magnify the error of the rough logarithm.
  DEVICE float power(float shortfall) const {
    return __expf((ALPHA_IS_SMALL ? log1pf(-shortfall) : __logf(1 - shortfall)) * inverse_alpha);
  }

  // Turns the Gamma draws, if alpha needs any, into probabilities.
  template <class Entries>
  DEVICE void weigh_row(Entries row, int states, Words& words) const {
    u32 drawn[ALPHA_SIGN < 0 ? MAX_STATES : 1], largest = 0;
    if constexpr (ALPHA_SIGN < 0) {  // NVRTC 12 needs these braces
      EACH_STATE(s) {
        words.cursor = s;
        largest = max(largest, drawn[s] = words.next());
      }
    }
    float total = 0, per_word = 1 / ((float)largest + 1);
    EACH_STATE(s) {
      float weight = ALPHA_SIGN == 0 ? -logf(uniform(words.next())) : row[s];
      if constexpr (ALPHA_SIGN < 0) weight *= power((float)(largest - drawn[s]) * per_word);
      row[s] = total += weight;
    }
    int spare = GRID - states * floor, before = 0;
    float scale = spare / total;
    EACH_STATE(s) {
      int through = s == states - 1 ? spare : min(spare, __float2int_rn(row[s] * scale));
      row[s] = (through - before + floor) * (1.0f / GRID);
      before = through;
    }
  }
};
