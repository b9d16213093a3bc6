#pragma once

#include <iostream>
#include <rekindle/input_file.hpp>
#include <rekindle/numbering.hpp>
#include <rekindle/rdd.hpp>
#include <rekindle/text.hpp>
#include <rekindle/version.hpp>
