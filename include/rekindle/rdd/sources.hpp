#pragma once

#include <rekindle/context.hpp>
#include <rekindle/detail/io/object_file.hpp>
#include <rekindle/rdd/transformations.hpp>

// The templates of `Context` that create RDDs. context.hpp declares and documents them.
namespace rekindle {

template <class T>
Rdd<Owned<T>> Context::parallelize(const std::vector<T>& records, std::optional<std::int64_t> partitions,
                                   CallSite site) const {
  using R = Owned<T>;
  std::uint64_t size_bytes = 0;
  for (const T& record : records) size_bytes += detail::compute_encoded_size<R>(detail::make_view<R>(record));
  const std::size_t count =
      choose_partitions(partitions, detail::compute_element_partitions(records.size(), size_bytes));
  detail::NodeSpec spec{.name = "parallelize", .site = site, .partitions = count, .kind = detail::NodeKind::supplied};
  for (std::size_t p = 0; p < count; ++p) {
    detail::BlockWriter writer(detail::allocate_unbudgeted);
    const std::uint64_t end = slice_start(records.size(), p + 1, count);
    const std::uint64_t begin = slice_start(records.size(), p, count);
    if constexpr (detail::Flat<T> && !std::is_same_v<T, bool>) {
      writer.add_all<R>(std::span(records).subspan(begin, end - begin));
    } else {
      for (std::uint64_t i = begin; i < end; ++i) writer.add<R>(detail::make_view<R>(records[i]));
    }
    spec.supplied.push_back(detail::to_payloads(writer.finish()));
  }
  spec.driver = driver_;
  const detail::NodePtr supplied = detail::add_node(std::move(spec));
  return Rdd<R>(detail::add_node(detail::make_narrow_spec("parallelize", site, supplied, detail::Concatenate<R>{})));
}

template <class T>
Rdd<T> Context::object_file(const std::string& path, CallSite site) const {
  return source(detail::ObjectSource<T>{detail::list_object_partitions(list_files(path))}, "object_file", site);
}

template <class T>
Rdd<T> Context::union_all(const std::vector<Rdd<T>>& parts, CallSite site) const {
  std::vector<detail::NodePtr> nodes(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) nodes[i] = parts[i].node();
  return Rdd<T>(detail::add_union(driver_, site, std::move(nodes), detail::make_code(detail::Concatenate<T>{})));
}

template <class Source>
Rdd<typename Source::Record> Context::source(Source source, const char* name, CallSite site) const {
  detail::NodeSpec spec = detail::make_user_spec(name, site, source);
  if constexpr (requires { Source::checks_input; }) spec.trusted = Source::checks_input;
  spec.driver = driver_;
  spec.code = detail::make_code(detail::ReadSource<Source>{std::move(source)});
  return Rdd<typename Source::Record>(detail::add_node(std::move(spec)));
}

}  // namespace rekindle
