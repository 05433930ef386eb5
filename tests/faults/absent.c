/* Stands for a vendor's library: a plugin links it, and then is moved to where it cannot be found. */
const int absent_version = 1;
