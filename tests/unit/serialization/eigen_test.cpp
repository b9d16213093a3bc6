// Aligns Eigen's types as a build with AVX does, on any CPU.
#define EIGEN_MAX_ALIGN_BYTES 32
#define EIGEN_MAX_STATIC_ALIGN_BYTES 32

#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <filesystem>
#include <rekindle/detail/serialization/text_form.hpp>
#include <rekindle/rekindle.hpp>

#include "common/atomic_file.hpp"

namespace cereal {
/// A user-defined serializer, which takes precedence over the built-in one.
template <class Archive>
void serialize(Archive& archive, Eigen::Vector2i& value) {
  archive(value.y(), value.x());
}
}  // namespace cereal

namespace rekindle::detail {
namespace {

using Eigen::Matrix3d;
using Eigen::Matrix4d;
using Eigen::Quaterniond;
using Eigen::Vector3d;
using Eigen::Vector4d;

struct Body {
  Vector3d position;
  char tag;
  Quaterniond orientation;
  std::vector<Vector4d> samples;
  Eigen::Array3f color;
};

class Mesh {
 public:
  std::map<int, Matrix3d> tensors;
  Eigen::MatrixXf weights;
  Eigen::Isometry3d pose;

  void serialize(auto& archive) { archive(tensors, weights, pose); }
};

static_assert(alignof(Vector4d) == 32 && alignof(Eigen::Vector2d) == 16);
static_assert(std::is_same_v<View<std::vector<Vector3d>>, Span<Vector3d>>);
static_assert(!Flat<Eigen::Vector2d>, "the encoding must not depend on the alignment");
static_assert(has_eigen_expression<std::pair<int, decltype(Vector3d() + Vector3d())>> &&
              !has_eigen_expression<Vector3d>);

void run_driver(const std::function<void(Context&)>& function) {
  std::string name = "unit-serialization";
  std::array<char*, 2> arguments{name.data(), nullptr};
  EXPECT_EQ(run(1, arguments.data(), function), 0);
}

template <class T>
const T& check_alignment(const T& value) {
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&value) % alignof(T), 0);
  return value;
}

TEST(Eigen, ValuesPassThroughMapShuffleAndReduce) {
  run_driver([](Context& ctx) {
    const auto rotation = ctx.broadcast(Matrix4d(2 * Matrix4d::Identity()));
    const auto make_pair = [](std::int64_t index, const Vector4d& offset, const Broadcast<Matrix4d>& matrix) {
      const Vector4d value = check_alignment(*matrix) * Vector4d::Constant(index) + check_alignment(offset);
      return std::pair(Eigen::Vector3i(index % 2, 0, 7), value);
    };
    const auto add = [](const Vector4d& left, const Vector4d& right) {
      return (check_alignment(left) + check_alignment(right)).eval();
    };
    const auto sums =
        ctx.range(0, 1000, 1, 5).map(make_pair, Vector4d(0, 1, 2, 3), rotation).reduce_by_key(add).cache();
    const auto collected = sums.collect();
    ASSERT_EQ(collected.size(), 2);
    for (const auto& [key, sum] : collected) {
      EXPECT_EQ(sum, Vector4d::Constant(499'000 + 1000 * key.x()) + Vector4d(0, 500, 1000, 1500));
    }
    EXPECT_EQ(sums.values().reduce(std::plus<>()), Vector4d(999'000, 1'000'000, 1'001'000, 1'002'000));
  });
}

TEST(Eigen, StructsRoundTripThroughObjectFiles) {
  const std::string path = std::filesystem::temp_directory_path() / make_unique_name("rekindle-eigen-");
  run_driver([&](Context& ctx) {
    const Body body{{1, 2, 3}, 'a', {0.5, 0.5, -0.5, 0.5}, {{1, 2, 3, 4}, {5, 6, 7, 8}}, {0.25F, 0.5F, 1}};
    ctx.parallelize(std::vector(5, body), 2).save_as_object_file(path);
    const std::vector<Body> loaded = ctx.object_file<Body>(path).collect();
    ASSERT_EQ(loaded.size(), 5);
    EXPECT_EQ(loaded[4].position, body.position);
    EXPECT_EQ(loaded[4].orientation, body.orientation);
    EXPECT_EQ(loaded[4].samples, body.samples);
    EXPECT_TRUE((loaded[4].color == body.color).all());
  });
  std::filesystem::remove_all(path);
}

TEST(Eigen, LoopStateIsRestored) {
  std::pair<Matrix4d, std::vector<Vector3d>> state{Matrix4d::Random(), {{1, 2, 3}, {4, 5, 6}}};
  StateArchive writer(nullptr);
  writer(state);
  decltype(state) restored;
  StateArchive(nullptr, writer.values.data())(restored);
  EXPECT_EQ(restored, state);
}

TEST(Eigen, DynamicSizesAndMembersOfCerealClassesRoundTrip) {
  const Mesh mesh{
      {{3, Matrix3d::Random()}}, Eigen::MatrixXf::Random(2, 5), Eigen::Isometry3d(Eigen::Translation3d(1, 2, 3))};
  const auto loaded = from_bytes<Mesh>(to_bytes(mesh));
  EXPECT_EQ(loaded.tensors, mesh.tensors);
  ASSERT_EQ(loaded.weights.cols(), 5);
  EXPECT_EQ(loaded.weights, mesh.weights);
  EXPECT_EQ(loaded.pose.matrix(), mesh.pose.matrix());
  EXPECT_EQ(from_bytes<Eigen::VectorXd>(to_bytes(Eigen::VectorXd())).size(), 0);
}

TEST(Eigen, UserDefinedSerializerTakesPrecedence) {
  EXPECT_EQ(to_bytes(Eigen::Vector2i(1, 2)), to_bytes(std::pair(2, 1)));
}

TEST(Eigen, KeysCompareByCoefficient) {
  using Key = Eigen::Array3d;
  EXPECT_TRUE(key_equal<Key>(Key(0.0, NAN, 1), Key(-0.0, -NAN, 1)));
  EXPECT_EQ(key_hash<Key>(Key(0.0, NAN, 1)), key_hash<Key>(Key(-0.0, -NAN, 1)));
  EXPECT_TRUE(key_less<Key>(Key(1, 2, 9), Key(1, 3, 0)));
  EXPECT_FALSE(key_less<Key>(Key(1, NAN, 0), Key(1, 3, 0)));
  EXPECT_FALSE(key_equal<Eigen::MatrixXf>(Eigen::MatrixXf::Zero(2, 3).eval(), Eigen::MatrixXf::Zero(3, 2).eval()));
}

TEST(Eigen, TextFormIsRowMajor) {
  std::string text;
  StringWriter writer{text};
  write_as_text<Eigen::Matrix2d>(writer, Eigen::Matrix2d{{1, 2}, {3, 4.5}});
  EXPECT_EQ(text, "1\t2\t3\t4.5");
}

}  // namespace
}  // namespace rekindle::detail
