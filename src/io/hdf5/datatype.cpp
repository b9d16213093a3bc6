#include "io/hdf5/datatype.hpp"

#include <array>
#include <bit>
#include <memory>

namespace rekindle::hdf5 {
namespace {

hid_t get_native_type(Kind kind, std::size_t bytes) {
  if (kind == Kind::floating) return bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const bool is_signed = kind == Kind::signed_integer;
  switch (bytes) {
    case 1: return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    case 2: return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
    case 4: return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    default: return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

OwnedId make_array_type(hid_t item, const std::vector<std::uint64_t>& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return OwnedId(H5Tarray_create2(item, static_cast<unsigned>(extents.size()), extents.data()));
}

ElementType make_stored_element(hid_t type, Kind kind, bool swapped = false) {
  return {OwnedId(H5Tcopy(type)), {.kind = kind, .item_bytes = H5Tget_size(type), .swapped = swapped}, true};
}

ElementType make_number_element(hid_t type, Kind kind) {
  const std::size_t bytes = H5Tget_size(type);
  const H5T_order_t order = H5Tget_order(type);
  const bool swapped = bytes > 1 && order != (std::endian::native == std::endian::little ? H5T_ORDER_LE : H5T_ORDER_BE);
  if (kind == Kind::floating) {
    for (const hid_t standard : {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE}) {
      if (H5Tequal(type, standard) > 0) return make_stored_element(type, kind, swapped);
    }
  } else if (std::has_single_bit(bytes) && bytes <= 8 && H5Tget_precision(type) == 8 * bytes) {
    return make_stored_element(type, kind, swapped);
  }
  const std::size_t widened = std::min<std::size_t>(std::bit_ceil(bytes), 8);
  ElementType element = make_stored_element(get_native_type(kind, widened), kind);
  element.as_stored = false;
  return element;
}

ElementType make_text_element(hid_t type) {
  if (H5Tis_variable_str(type) > 0) {
    return {OwnedId(H5Tcopy(type)), {.kind = Kind::text_pointer, .item_bytes = sizeof(char*)}, false};
  }
  return make_stored_element(type,
                             H5Tget_strpad(type) == H5T_STR_SPACEPAD ? Kind::space_padded_text : Kind::fixed_text);
}

ElementType make_array_element(hid_t type) {
  ElementType element = make_element_type(OwnedId(H5Tget_super(type)));
  if (element.layout.kind == Kind::unsupported) return element;
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check_status(H5Tget_array_dims2(type, extents.data()));
  const std::vector<std::uint64_t> shape(extents.begin(), extents.begin() + rank);
  element.type = make_array_type(element.type, shape);
  element.layout.shape.insert(element.layout.shape.begin(), shape.begin(), shape.end());
  return element;
}

ElementType make_record_element(hid_t type) {
  ElementType record = make_stored_element(type, Kind::record);
  std::vector<OwnedId> member_types;
  for (int index = 0, count = check_status(H5Tget_nmembers(type)); index < count; ++index) {
    ElementType member = make_element_type(OwnedId(H5Tget_member_type(type, index)));
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, index), H5free_memory);
    if (!name) throw_library_error("a field's name");
    member.layout.name = name.get();
    member.layout.offset = H5Tget_member_offset(type, index);
    record.as_stored = record.as_stored && member.as_stored;
    record.layout.members.push_back(std::move(member.layout));
    member_types.push_back(std::move(member.type));
  }
  if (record.as_stored) return record;

  // The library matches fields by name, and skips those that are omitted here.
  std::size_t bytes = 0;
  for (Layout& member : record.layout.members) {
    member.offset = bytes;
    bytes += get_size_bytes(member);
  }
  record.layout.item_bytes = std::max<std::size_t>(bytes, 1);
  record.type = OwnedId(H5Tcreate(H5T_COMPOUND, record.layout.item_bytes));
  for (std::size_t index = 0; index < member_types.size(); ++index) {
    const Layout& member = record.layout.members[index];
    if (member.kind == Kind::unsupported) continue;
    check_status(H5Tinsert(record.type, member.name.c_str(), member.offset, member_types[index]));
  }
  return record;
}

OwnedId make_item_type(const Layout& layout) {
  switch (layout.kind) {
    case Kind::record: {
      OwnedId type(H5Tcreate(H5T_COMPOUND, layout.item_bytes));
      for (const Layout& member : layout.members) {
        check_status(H5Tinsert(type, member.name.c_str(), member.offset, make_type(member)), "field " + member.name);
      }
      return type;
    }
    case Kind::boolean: {  // as h5py stores NumPy's bool
      OwnedId type(H5Tenum_create(H5T_NATIVE_INT8));
      for (const std::int8_t value : {0, 1}) check_status(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
      return type;
    }
    case Kind::fixed_text:
    case Kind::text_pointer: {
      OwnedId type(H5Tcopy(H5T_C_S1));
      check_status(H5Tset_size(type, layout.kind == Kind::text_pointer ? H5T_VARIABLE : layout.item_bytes));
      check_status(H5Tset_cset(type, H5T_CSET_UTF8));
      if (layout.kind == Kind::fixed_text) check_status(H5Tset_strpad(type, H5T_STR_NULLPAD));
      return type;
    }
    default: return OwnedId(H5Tcopy(get_native_type(layout.kind, layout.item_bytes)));
  }
}

}  // namespace

ElementType make_element_type(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return make_number_element(type,
                                 H5Tget_sign(type) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer);
    case H5T_FLOAT: return make_number_element(type, Kind::floating);
    case H5T_BITFIELD: return make_number_element(type, Kind::unsigned_integer);
    case H5T_ENUM: {
      ElementType element = make_element_type(OwnedId(H5Tget_super(type)));
      if (element.as_stored) element.type = OwnedId(H5Tcopy(type));
      return element;
    }
    case H5T_STRING: return make_text_element(type);
    case H5T_ARRAY: return make_array_element(type);
    case H5T_COMPOUND: return make_record_element(type);
    default: return {};
  }
}

OwnedId make_type(const Layout& layout) {
  OwnedId item = make_item_type(layout);
  return layout.shape.empty() ? std::move(item) : make_array_type(item, layout.shape);
}

}  // namespace rekindle::hdf5
