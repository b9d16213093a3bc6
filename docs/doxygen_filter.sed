# Simplifies a public header for Doxygen, which runs `sed -E -z` on it. Line numbers are preserved.

# A mixin for pairs is an empty template with a partial specialisation. Doxygen would inherit from the empty one.
s|///[^\n]*\ntemplate <class T>\nclass \w+ \{\};|\n\n|g
s|template <class K, class V>\nclass (\w+)<std::pair<K, V>> \{|template <class T>\nclass \1 {|g

# Callers do not pass the explicit object parameter.
s|\(this const Rdd<T>& self(, ?)?|(|g

# What follows the namespace is macros and specialisations of standard templates.
s|^(.*\n\}  // namespace rekindle[a-z0-9_:]*\n).*|\1|
