// Every operation, on the GPU and on the CPU. Experts and the gated delta-net have files of their own.

#include "device/random_blocks.h"
#include "gpu/gpu_ops.h"

namespace fovea::test {
namespace {

TEST_F(GpuOps, PatchifyTakesBytesAndFloatsAndDropsPartialPatches) {
  const auto work = [](Operands& make, Device& device) {
    Tile bytes{.size = {45, 31}};
    for (int i = 0; i < 45 * 31 * 3; ++i) bytes.bytes.push_back(static_cast<std::uint8_t>(i * 37 + i / 11));
    const Tile floats{.size = {28, 42}, .floats = make.rows(42, 28 * 3, 100).values};
    return device.patchify(std::array<const Tile*, 3>{&bytes, &floats, &bytes},
                           {14, {0.4F, 0.5F, 0.6F}, {0.2F, 0.3F, 0.5F}});
  };
  EXPECT_LT(difference(work), kFloatError);
}

TEST_F(GpuOps, RowsAreMovedExactly) {
  for (const int first : {0, 3, 64}) {
    const auto work = [&](Operands& make, Device& device) {
      const std::array sources{device.columns(make.tensor(5, 100), first, 30), Tensor(),
                               device.materialize(make.tensor(3, 30))};
      const std::vector<RowRef> rows{{2, 1}, {0, 4}, {0, 4}, {2, 0}, {0, 0}, {0, 2}};
      return device.reshape(device.columns(device.gather_rows(sources, rows), 1, 20), 40);
    };
    EXPECT_EQ(difference(work), 0);
  }
}

TEST_F(GpuOps, AverageAndAdd) {
  const auto work = [](Operands& make, Device& device) {
    const Tensor means = device.average_rows(make.tensor(36, 70), 4);
    return device.add(means, device.columns(make.tensor(9, 200), 64, 70), 0.3F);
  };
  EXPECT_LT(difference(work), kFloatError);
}

TEST_F(GpuOps, GatesForEachValueAndForEachRow) {
  for (const Activation activation : {Activation::sigmoid, Activation::silu, Activation::gelu_tanh}) {
    for (const int columns : {70, 1}) {
      const auto work = [&](Operands& make, Device& device) {
        const Tensor x = make.tensor(5, 70);
        return device.gate(x, device.columns(make.tensor(5, 200), 64, columns), activation);
      };
      EXPECT_LT(difference(work), kExponentialError) << static_cast<int>(activation) << " " << columns;
    }
  }
}

TEST_F(GpuOps, SoftCap) {
  for (const float deviation : {30.0F, 1e4F}) {
    const auto work = [&](Operands& make, Device& device) {
      return device.soft_cap(make.tensor(3, 500, deviation), 30);
    };
    EXPECT_LT(difference(work), kExponentialError) << deviation;
  }
}

TEST_F(GpuOps, Norms) {
  for (const Norm::Kind kind : {Norm::Kind::rms, Norm::Kind::layer}) {
    for (const int group : {0, 24}) {
      const auto work = [&](Operands& make, Device& device) {
        const int width = group > 0 ? group : 72;
        const Norm norm{kind, 0.1F, make.tensor(1, width),
                        kind == Norm::Kind::layer ? make.tensor(1, width) : Tensor(), group};
        return device.norm(device.norm(device.columns(make.tensor(7, 200), 64, 72), norm), {kind, 1e-6F});
      };
      EXPECT_LT(difference(work), kFloatError);
    }
  }
}

TEST_F(GpuOps, RopeWholePartialAndWithATableForEachHead) {
  for (const std::array<int, 2> shape : {std::array{18, 1}, {13, 1}, {18, 3}, {9, 6}}) {
    const auto work = [&](Operands& make, Device& device) {
      const auto [pairs, tables] = shape;
      const RopeTables rotation{make.tensor(5, tables * pairs), make.tensor(5, tables * pairs), tables};
      return device.rope(device.columns(make.tensor(5, 200), 64, 3 * 36), 36, rotation);
    };
    EXPECT_LT(difference(work), kFloatError);
  }
}

TEST_F(GpuOps, LinearWithBiasResidualAndAdapter) {
  for (const int rows : {1, 3, 70}) {
    const auto work = [&](Operands& make, Device& device) {
      Linear layer{make.matrix(130, 269), make.tensor(1, 130)};
      layer.weight.deltas = {{0, DeltaKind::low_rank, make.matrix(8, 269), make.matrix(130, 8)},
                             {1, DeltaKind::full_rank, make.matrix(130, 269)},
                             {1, DeltaKind::gain, {}, {}, make.tensor(1, 130)},
                             {1, DeltaKind::low_rank, make.matrix(3, 269), make.matrix(130, 3)},
                             {2, DeltaKind::bias, {}, {}, make.tensor(1, 130)}};
      LoraScales::ByAdapter scales{std::vector<float>(rows, 2), std::vector<float>(rows, -0.5F), {0.7F}};
      scales[0].back() = rows > 1 ? 0 : 2;
      scales[1].front() = rows > 1 ? 0 : 1;
      const Tensor x = make.tensor(rows, 269);
      return device.linear(x, layer, {make.tensor(rows, 130), LoraScales(scales)});
    };
    EXPECT_LT(difference(work), kProductError) << rows;
  }
}

TEST_F(GpuOps, BoundsClampInputsAndOutputsAndLeaveTheirOperandsAlone) {
  const auto work = [](Operands& make, Device& device) {
    const auto bounded = [&](int outputs, int inputs, float low) {
      return Linear{make.matrix(outputs, inputs), make.tensor(1, outputs, 0.3F), {low, 0.7F}, {-1, 0.8F}};
    };
    Tensor x = make.tensor(20, 64);
    x = device.linear(x, bounded(64, 64, -1), {x});
    x = device.mlp(x, {bounded(96, 64, -1), bounded(96, 64, -1), bounded(64, 96, -0.1F), Activation::silu},
                   {x});
    return device.mlp(x, {bounded(96, 64, -1), bounded(96, 64, -2), bounded(64, 96, -0.1F), Activation::silu},
                      {x});
  };
  EXPECT_LT(difference(work), 2 * kProductError);
}

auto mixed_product(DataType type, int rows) {
  return [=](Operands& make, Device& device) {
    const std::array parts{random_blocks(type, 64, 256), random_blocks(type, 128, 256),
                           random_blocks(DataType::q8_0, 64, 256)};
    return device.linear(make.tensor(rows, 256), {device.pack(parts)}, {});
  };
}

TEST_F(GpuOps, QuantisedAndMixedMatrices) {
  for (const int rows : {1, 20}) EXPECT_LT(difference(mixed_product(DataType::q4_k, rows)), kByteError);
}

using SlowGpuOps = GpuOps;

TEST_F(SlowGpuOps, EveryQuantisedType) {
  for (const TypeInfo& type : std::span(kTypes).subspan(3)) {
    for (const int rows : {1, 20})
      EXPECT_LT(difference(mixed_product(type.type, rows)), kByteError) << type.name;
  }
}

TEST_F(GpuOps, MlpWithEveryActivation) {
  using enum Activation;
  for (const Activation activation : {none, silu, gelu_tanh, gelu_erf, quick_gelu, squared_relu, sigmoid}) {
    for (const bool is_gated : {false, true}) {
      const auto work = [&](Operands& make, Device& device) {
        const Mlp layers{is_gated ? Linear{make.matrix(150, 64)} : Linear{},
                         {make.matrix(150, 64), make.tensor(1, 150)},
                         {make.matrix(64, 150), make.tensor(1, 64)},
                         activation};
        const Tensor x = make.tensor(20, 64);
        return device.mlp(x, layers, {x});
      };
      EXPECT_LT(difference(work), 2 * kProductError) << static_cast<int>(activation);
    }
  }
}

TEST_F(GpuOps, AHiddenLayerAndItsProductMayPassTheRangeOfF16) {
  for (const int rows : {1, 40}) {
    const auto work = [&](Operands& make, Device& device) {
      const Mlp layers{{make.matrix(128, 64, 300)},
                       {make.matrix(128, 64, 30)},
                       {make.matrix(64, 128)},
                       Activation::squared_relu,
                       true};
      return device.mlp(make.tensor(rows, 64), layers, {});
    };
    EXPECT_LT(difference(work), 2 * kProductError);
  }
}

TEST_F(GpuOps, AHiddenLayerOfAnySizeMayBeLeftToTheNextNorm) {
  for (const float gain : {0.2F, 1.0F, 1000.0F}) {
    const auto work = [&](Operands& make, Device& device) {
      const Mlp layers{{make.matrix(128, 64, gain)},
                       {make.matrix(128, 64, gain)},
                       {make.matrix(64, 128)},
                       Activation::gelu_tanh,
                       true};
      const Tensor y = device.mlp(make.tensor(20, 64), layers, {.is_rms_normalised_next = true});
      return device.norm(y, {.epsilon = 1e-4F});
    };
    EXPECT_LT(difference(work), 2 * kProductError) << gain;
  }
}

TEST_F(GpuOps, ALinearLayerOfMixedTypesIsSplitAnywhere) {
  for (const int part : {0, 1, 2, 3}) {
    const auto work = [&](Operands& make, Device& device) {
      const std::array stored{random_blocks(DataType::q4_k, 128, 256),
                              random_blocks(DataType::q8_0, 64, 256)};
      const Linear mixed{device.pack(stored), make.tensor(1, 192)};
      const Linear plain{make.matrix(64, 256)};
      const Norm norm{.epsilon = 1e-6F, .weight = make.tensor(1, 256)};
      return device.split_linear(make.tensor(1, 256), std::array{&mixed, &plain}, std::array{70, 90, 32, 64},
                                 {.input_norm = &norm})[part];
    };
    EXPECT_LT(difference(work), kByteError) << part;
  }
}

TEST_F(GpuOps, AttentionWithinSpans) {
  const std::vector<AttentionSpan> spans{{33, 33}, {33, 33}, {70, 41}, {70, 41}, {1, 1}, {300, 300}};
  for (const HeadShape heads : {HeadShape{2, 2, 2, 64}, {4, 2, 1, 72}, {3, 3, 3, 18}}) {
    const auto work = [&](Operands& make, Device& device) {
      const Tensor q = make.tensor(507, heads.query_heads * heads.size);
      const Tensor k = make.tensor(507, heads.key_heads * heads.size);
      return device.attention(q, k, make.tensor(507, heads.value_heads * heads.size), heads, spans);
    };
    EXPECT_LT(difference(work), kAttentionError) << heads.size;
  }
}

/// Two sequences, of which the second goes on from a copy of the first one's first block.
Tensor attend_to_blocks(Operands& make, const HeadShape& heads, const std::vector<int>& first_table,
                        bool has_sinks) {
  Device& device = make.device;
  KvCache cache = make.cache(2, heads);
  const std::vector<int> second_table{2};
  const auto write = [&](std::vector<CacheWrite> writes, int rows) {
    for (int layer = 0; layer < 2; ++layer) {
      const Tensor k = make.tensor(rows, heads.key_heads * heads.size);
      device.write_cache(cache, layer, k, make.tensor(rows, heads.value_heads * heads.size), writes);
    }
  };
  write({{first_table, 0, 100}}, 100);
  device.copy_block(cache, first_table[0], 2);
  write({{first_table, 100, 200}, {second_table, 100, 5}}, 205);

  const std::vector<Visible> first{{0, 0}, {0, 255}, {0, 299}, {250, 260}, {256, 299}};
  const std::vector<Visible> second{{0, 104}, {98, 102}};
  const Tensor q = make.tensor(7, heads.query_heads * heads.size);
  return device.cached_attention(cache, 1, q, has_sinks ? make.tensor(1, heads.query_heads, 3) : Tensor(),
                                 std::vector<CacheRead>{{first_table, first}, {second_table, second}});
}

TEST_F(GpuOps, CachedAttentionOverNearAndScatteredBlocks) {
  for (const std::vector<int>& table : {std::vector{4, 1}, {11, 0}}) {
    for (const HeadShape heads : {HeadShape{4, 2, 2, 64}, {4, 4, 2, 24}}) {
      const auto work = [&](Operands& make, Device&) {
        return attend_to_blocks(make, heads, table, heads.size == 24);
      };
      EXPECT_LT(difference(work), kAttentionError) << table[0] << " " << heads.size;
    }
  }
}

TEST_F(SlowGpuOps, CachedAttentionWithTheLargestHeads) {
  for (const int size : {256, kLargestHead}) {
    const auto work = [&](Operands& make, Device&) {
      return attend_to_blocks(make, {2, 1, 1, size}, {3, 1}, false);
    };
    EXPECT_LT(difference(work), kAttentionError) << size;
  }
}

TEST_F(GpuOps, ABlockForgetsItsLastUser) {
  const auto work = [](Operands& make, Device& device) {
    constexpr int kWidth = 64;
    KvCache cache = make.cache(1, {1, 1, 1, kWidth});
    const std::vector<int> table{3};
    const Tensor bad = device.upload(view_of(Rows{kWidth, std::vector<float>(40 * kWidth, NAN)}));
    device.write_cache(cache, 0, bad, bad, std::vector<CacheWrite>{{table, 0, 40}});
    device.finish();

    const Tensor k = make.tensor(5, kWidth);
    device.write_cache(cache, 0, k, make.tensor(5, kWidth), std::vector<CacheWrite>{{table, 0, 5}});
    const std::vector<Visible> visible{{0, 4}};
    return device.cached_attention(cache, 0, make.tensor(1, kWidth), {},
                                   std::vector<CacheRead>{{table, visible}});
  };
  EXPECT_LT(difference(work), kAttentionError);
}

}  // namespace
}  // namespace fovea::test
