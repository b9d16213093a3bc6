#pragma once

#include <rekindle/detail/operators/draws.hpp>
#include <rekindle/detail/operators/key_table.hpp>
#include <rekindle/detail/serialization/text_form.hpp>
#include <rekindle/shared.hpp>

namespace rekindle::detail {

/// Strata for `SampleByRate` and `SampleExactly`: one for each key, in the order of the keys.
template <class K>
class KeyStrata {
 public:
  /// `fractions` is a range of pairs of a key and its sampling fraction.
  static KeyStrata from_fractions(const NodePtr& parent, const auto& fractions, bool with_replacement, CallSite site) {
    std::vector<std::pair<K, double>> sorted(fractions.begin(), fractions.end());
    const auto is_key_less = [](const auto& a, const auto& b) { return key_less<K>(a.first, b.first); };
    if (!std::is_sorted(sorted.begin(), sorted.end(), is_key_less))
      std::sort(sorted.begin(), sorted.end(), is_key_less);
    FractionTable table;
    for (const auto& [key, fraction] : sorted) {
      check_fraction(with_replacement, fraction);
      pack(table.encoded_keys, key);
      table.fractions.push_back(fraction);
    }
    KeyStrata strata;
    strata.table_ = {parent->driver, std::move(table), site};
    return strata;
  }

  std::size_t size() const { return table_->fractions.size(); }
  double get_fraction(std::size_t stratum) const { return table_->fractions[stratum]; }
  /// Returns the stratum of `record`. Only workers may call it.
  std::size_t operator()(const auto& record) const {
    const std::uint32_t index = table_->keys.find(record.first, Probe<K>::from_key(record.first));
    if (index == KeyTable<K>::absent) throw_missing_fraction(record.first);
    return index;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(table_);
  }

 private:
  /// Each worker builds the table once, when it deserialises this.
  struct FractionTable {
    std::string encoded_keys;  ///< on the driver only
    std::vector<double> fractions;
    KeyTable<K> keys;

    void save(OutputArchive& archive) const { archive(encoded_keys, fractions); }
    void load(InputArchive& archive) {
      std::string encoded;
      archive(encoded, fractions);
      keys.reserve(fractions.size());
      K key{};
      for (const char* in = encoded.data(); keys.size() < fractions.size();) {
        unpack(in, key);
        keys.add(make_view<K>(key), Probe<K>::from_key(make_view<K>(key)));
      }
    }
  };

  [[noreturn, gnu::noinline]] static void throw_missing_fraction(const View<K>& key) {
    std::string message = "the sampling fractions have no entry for the key ";
    StringWriter out{message};
    write_as_text<K, false>(out, key);
    throw Error(message);
  }

  Broadcast<FractionTable> table_;
};

}  // namespace rekindle::detail
