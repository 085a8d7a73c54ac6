#include "analyzer/compare/statistics.h"

#include <math.h>

// Finds it by bisection, since the C library has erfc() but not its inverse.
double normal_critical_value(double probability)
{
	double low = 0, high = 16;
	for (int i = 0; i < 40; i++) {
		double middle = (low + high) / 2;
		if (erfc(middle / M_SQRT2) > probability)
			low = middle;
		else
			high = middle;
	}
	return low;
}

// For t with n degrees of freedom, (n - 1) * sqrt(log(1 + t * t / n) / (n -
// 1.5)) is close to a standard normal variable. This solves that for t.
double student_critical_value(double normal_value, double degrees)
{
	double exponent = normal_value * normal_value * (degrees - 1.5) /
			  ((degrees - 1) * (degrees - 1));
	return sqrt(degrees * expm1(exponent));
}
