// analyzer/compare/statistics.h: critical values for tests of significance.
#ifndef ERPROF_STATISTICS_H
#define ERPROF_STATISTICS_H

// The value that the magnitude of a standard normal variable exceeds with this
// probability.
double normal_critical_value(double probability);

// The same for Student's t, given the normal one. Within 3% from 4 degrees of
// freedom on.
double student_critical_value(double normal_value, double degrees);

#endif
