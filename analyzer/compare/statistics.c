#include "analyzer/compare/statistics.h"

#include <math.h>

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

double student_critical_value(double normal_value, double freedom)
{
	double exponent = normal_value * normal_value * (freedom - 1.5) /
			  ((freedom - 1) * (freedom - 1));
	return sqrt(freedom * expm1(exponent));
}
