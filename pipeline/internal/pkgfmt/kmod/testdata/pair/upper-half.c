/* Uses lower, and registers a character device for which it makes no node. */
#include <linux/fs.h>
#include <linux/module.h>
#include "pair.h"

static const struct file_operations operations = { .owner = THIS_MODULE };
static int major;

static int __init upper_init(void)
{
	major = register_chrdev(0, "upper", &operations);
	return major < 0 ? major : lower_plain(0) + lower_gpl(0);
}
static void __exit upper_exit(void) { unregister_chrdev(major, "upper"); }
module_init(upper_init);
module_exit(upper_exit);
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION("1.0");
MODULE_DESCRIPTION("the upper half, " EDITION);
